"""slatewise rerank"""

from argparse import ArgumentParser
from typing import Any

from recsys.base.progress import log
from recsys.cli.flags import add_flags
from recsys.experiment.own_model.options import RerankConfig


def add_arguments(parser: ArgumentParser) -> None:
    about = "A table of user or request, item and score."
    parser.add_argument("candidates", metavar="CANDIDATES", help=about)
    add_flags(parser, RerankConfig, skip=["candidates"], required=["out"])


def execute(**flags: Any) -> None:
    from recsys.experiment.own_model.apply import rerank_file

    log.info("Wrote %s slates to %s.", f"{rerank_file(**flags):,}", flags["out"])
