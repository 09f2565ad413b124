"""slatewise breadth"""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from recsys.analytics.breadth.options import BreadthOptions
from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.cli.flags import add_flags
from recsys.cli.outputs import check_outputs, present
from recsys.io.formats.write import write_table
from recsys.report.analysis import print_breadth
from recsys.report.public_analyses import breadth


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("events", metavar="EVENTS", help="A table of user and item.")
    add("--embeddings", metavar="FILE", help="Item vectors. By default, ALS is fitted.")
    add("--out", metavar="PATH", help="The table to write, with a row for each user.")
    add("--windows-out", metavar="PATH", help="A table with a row for each user and --window.")
    add_flags(parser, BreadthOptions)
    add("--report", metavar="PATH", help="An HTML page to write.")
    add("--json", action="store_true", help="Print the summary as JSON.")


def execute(
    events: str,
    embeddings: str | None,
    out: str | None,
    windows_out: str | None,
    report: str | None,
    json: bool,
    **flags: Any,
) -> None:
    if windows_out and "window" not in flags:
        raise InputError("--windows-out needs --window")
    inputs = [events, embeddings, *BreadthOptions(**flags).inputs().values()]
    check_outputs(inputs, report, out=out, windows_out=windows_out)
    if out:
        flags.setdefault("scratch", Path(out).parent)
    found = breadth(events, embeddings, **flags)
    for target, frame in ((out, found.users), (windows_out, found.user_windows)):
        if target and frame is not None:
            write_table(frame, target)
            log.info("Wrote %s rows to %s.", f"{len(frame):,}", target)
    present(found, print_breadth, report, json)
