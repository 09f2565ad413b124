"""slatewise confidence"""

from argparse import ArgumentParser
from typing import Any

from recsys.analytics.confidence.analysis import confidence
from recsys.analytics.confidence.answers import ConfidenceOptions
from recsys.base.progress import log
from recsys.cli.flags import add_flags
from recsys.cli.outputs import check_outputs
from recsys.io.formats.write import write_table
from recsys.io.tables.options import ReadOptions
from recsys.io.versions import to_json
from recsys.report.analyses.confidence import print_confidence


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("answers", metavar="ANSWERS", help="A table of prompt, answer, logprob, tokens and label.")
    unused = [name for name in ReadOptions.model_fields if name.endswith("_column")]
    add_flags(parser, ConfidenceOptions, skip=unused)
    add("--out", metavar="PATH", help="The table to write, with a row for each answer.")
    add("--curve", metavar="PATH", help="A table to write the whole risk-coverage curve to.")
    add("--json", action="store_true", help="Print JSON instead of tables.")


def execute(answers: str, out: str | None, curve: str | None, json: bool, **flags: Any) -> None:
    check_outputs([answers], out=out, curve=curve)
    found = confidence(answers, **flags)
    if out:
        write_table(found.answers, out)
    if curve and found.risk_coverage is None:
        log.warning("No answer has a label, so %s is not written.", curve)
    elif curve and found.risk_coverage is not None:
        write_table(found.risk_coverage, curve)
    if json:
        print(to_json(found.to_dict()), end="")
    else:
        print_confidence(found)
