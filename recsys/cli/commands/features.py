"""slatewise features"""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from recsys.base.progress import log
from recsys.base.settings import Input, Settings
from recsys.cli.flags import add_flags
from recsys.io.loading.options import EventOptions


class _Inputs(Settings):
    candidates: Input
    events: Input
    """The users' histories."""
    embeddings: Input
    """Item vectors."""
    out: Path
    """The table to write."""


class Options(EventOptions, _Inputs):
    pass


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("candidates", metavar="CANDIDATES", help="A table of user, item and score.")
    add_flags(parser, Options, skip=["candidates"], required=["events", "embeddings", "out"])


def execute(**flags: Any) -> None:
    from recsys.io.formats.write import check_output, write_table
    from recsys.rerank.gain.features import density_features

    options = Options(**flags)
    check_output(options.out, options.inputs().values())
    settings = options.model_dump(exclude={"out", "events"})
    write_table(table := density_features(history=options.events, **settings), options.out)
    log.info("Wrote the features of %s candidates to %s.", f"{len(table):,}", options.out)
