"""slatewise diagnose"""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from recsys.analytics.diagnosis import DiagnosisOptions, diagnose
from recsys.analytics.remedies import centre
from recsys.base.errors import InputError
from recsys.cli.flags import add_flags
from recsys.data.embedding_files import load_embeddings
from recsys.data.formats import to_json
from recsys.data.tables.write import check_output, write_table
from recsys.report.analysis import print_diagnosis


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("embeddings", metavar="EMBEDDINGS", help="Item vectors.")
    add_flags(parser, DiagnosisOptions)
    add("--out", metavar="PATH", help="The table to write, with a row for each item.")
    add("--save-centred", metavar="PATH", help="Write the centred vectors, for any --embeddings.")
    add("--json", action="store_true", help="Print JSON instead of tables.")


def execute(
    embeddings: str, out: str | None, save_centred: str | None, json: bool, **flags: Any
) -> None:
    options = DiagnosisOptions(**flags)
    if out and save_centred and Path(out).resolve() == Path(save_centred).resolve():
        raise InputError("--out and --save-centred must be two files")
    for path in filter(None, (out, save_centred)):
        check_output(path, [embeddings, *options.inputs().values()])
    found = diagnose(embeddings, **flags)
    if out:
        write_table(found.items, out)
    if save_centred:
        centre(load_embeddings(embeddings, options)).save(save_centred)
    if json:
        print(to_json(found.to_dict()), end="")
    else:
        print_diagnosis(found)
