"""slatewise rerank"""

from argparse import ArgumentParser
from typing import Any

from recsys.base.progress import log
from recsys.cli.flags import add_flags
from recsys.experiment.own_model.options import RerankConfig


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("candidates", metavar="CANDIDATES", help="A table of user, item and score.")
    add_flags(parser, RerankConfig, skip=["candidates"], required=["embeddings", "out"])


def execute(**flags: Any) -> None:
    from recsys.experiment.own_model.apply import rerank_file

    log.info("Wrote the slates of %s users to %s.", f"{rerank_file(**flags):,}", flags["out"])
