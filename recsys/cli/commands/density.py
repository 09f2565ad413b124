"""slatewise density"""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from recsys.analytics.groups.analysis import group_density
from recsys.analytics.groups.monitor import update_state
from recsys.analytics.groups.options import GroupOptions
from recsys.base.errors import InputError
from recsys.cli.flags import add_flags
from recsys.io.formats.write import check_output, write_table
from recsys.io.versions import to_json
from recsys.report.analyses.groups import print_groups


def add_arguments(parser: ArgumentParser) -> None:
    add, fields = parser.add_argument, GroupOptions.model_fields
    add("vectors", metavar="VECTORS", help="A table with a vector, or an item, in each row.")
    add(
        "--by",
        nargs="+",
        action="extend",
        required=True,
        metavar="COL",
        help=fields["by"].description,
    )
    add_flags(parser, GroupOptions, skip=["by"])
    add("--state", metavar="PATH", help="A running state to add the vectors to; flags sharp falls.")
    add("--remove", action="store_true", help="Take the vectors out of the --state instead.")
    add("--out", metavar="PATH", help="The table to write, with a row for each group.")
    add("--json", action="store_true", help="Print JSON instead of tables.")


def execute(
    vectors: str, state: str | None, remove: bool, out: str | None, json: bool, **flags: Any
) -> None:
    if remove and not state:
        raise InputError("--remove needs --state")
    if out and state and Path(out).resolve() == Path(state).resolve():
        raise InputError("--out and --state must be two files")
    if out:
        check_output(out, [vectors, *GroupOptions(**flags).inputs().values()])
    if state:
        found = update_state(Path(state).expanduser(), vectors, remove=remove, **flags)
    else:
        found = group_density(vectors, **flags)
    if out:
        write_table(found.groups, out)
    if json:
        print(to_json(found.to_dict()), end="")
    else:
        print_groups(found)
