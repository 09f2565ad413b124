"""slatewise breadth"""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from recsys.analytics.breadth.interests import INTERESTS
from recsys.analytics.breadth.options import BreadthOptions
from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.cli.flags import add_flags
from recsys.cli.outputs import check_outputs, present
from recsys.io.formats.write import write_table
from recsys.report.analyses.breadth import breadth, print_breadth


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("events", metavar="EVENTS", help="A table of user and item.")
    add(
        "--embeddings",
        metavar="FILE",
        help="Item vectors. By default, taste is learned from EVENTS.",
    )
    add("--out", metavar="PATH", help="The table to write, with a row for each user.")
    add("--windows-out", metavar="PATH", help="A table with a row for each user and --window.")
    add("--interests-out", metavar="PATH", help="A table of each user's share in each interest.")
    add_flags(parser, BreadthOptions)
    add("--report", metavar="PATH", help="An HTML page to write.")
    add("--json", action="store_true", help="Print the summary as JSON.")


def execute(
    events: str,
    embeddings: str | None,
    out: str | None,
    windows_out: str | None,
    interests_out: str | None,
    report: str | None,
    json: bool,
    **flags: Any,
) -> None:
    if windows_out and "window" not in flags:
        raise InputError("--windows-out needs --window")
    if interests_out:
        flags.setdefault("interests", INTERESTS)
    options = BreadthOptions(**flags)
    if interests_out and not options.interests:
        raise InputError("--interests-out needs --interests of 1 or more")
    inputs = [events, embeddings, *options.inputs().values()]
    check_outputs(inputs, report, out=out, windows_out=windows_out, interests_out=interests_out)
    if out:
        flags.setdefault("scratch", Path(out).parent)
    found = breadth(events, embeddings, **flags)
    frames = found.users, found.user_windows, found.user_interests
    for target, frame in zip((out, windows_out, interests_out), frames, strict=True):
        if target and frame is not None:
            write_table(frame, target)
            log.info("Wrote %s rows to %s.", f"{len(frame):,}", target)
    present(found, print_breadth, report, json)
