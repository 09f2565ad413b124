"""slatewise drift"""

from argparse import ArgumentParser
from typing import Any

from recsys.analytics.drift.slices import DriftOptions
from recsys.cli.flags import add_flags
from recsys.cli.outputs import check_outputs, present
from recsys.io.formats.write import write_table
from recsys.report.analyses.drift import drift, print_drift


def add_arguments(parser: ArgumentParser) -> None:
    add, fields = parser.add_argument, DriftOptions.model_fields
    add("corpus", metavar="CORPUS", help="A table with a text and its slice in each row.")
    unused = [name for name in fields if name.endswith("_column")]
    add_flags(parser, DriftOptions, skip=unused, required=["text", "by"])
    add("--out", metavar="PATH", help="The table to write, with a row for each term and slice.")
    add("--report", metavar="PATH", help="An HTML page to write, with a plot over the slices.")
    add("--json", action="store_true", help="Print JSON instead of tables.")


def execute(corpus: str, out: str | None, report: str | None, json: bool, **flags: Any) -> None:
    inputs = [corpus, *map(flags.get, ("terms", "words", "frequencies"))]
    check_outputs(inputs, report, out=out)
    found = drift(corpus, **flags)
    if out:
        write_table(found.groups, out)
    present(found, print_drift, report, json)
