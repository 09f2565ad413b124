"""slatewise diagnose"""

from argparse import ArgumentParser
from typing import Any

from recsys.analytics.diagnosis.analysis import DiagnosisOptions
from recsys.analytics.diagnosis.remedies import centre
from recsys.cli.flags import add_flags
from recsys.cli.outputs import check_outputs, present
from recsys.io.formats.write import write_table
from recsys.report.analyses.health import diagnose, print_diagnosis


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("embeddings", metavar="EMBEDDINGS", help="Item vectors.")
    add_flags(parser, DiagnosisOptions)
    add("--out", metavar="PATH", help="The table to write, with a row for each item.")
    add("--save-centred", metavar="PATH", help="Write the centred vectors, for any --embeddings.")
    add("--report", metavar="PATH", help="An HTML page to write.")
    add("--json", action="store_true", help="Print JSON instead of tables.")


def execute(
    embeddings: str,
    out: str | None,
    save_centred: str | None,
    report: str | None,
    json: bool,
    **flags: Any,
) -> None:
    inputs = [embeddings, *DiagnosisOptions(**flags).inputs().values()]
    check_outputs(inputs, report, out=out, save_centred=save_centred)
    found = diagnose(embeddings, **flags)
    if out:
        write_table(found.items, out)
    if save_centred:
        centre(found.space).save(save_centred)
    present(found, print_diagnosis, report, json)
