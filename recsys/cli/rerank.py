"""slatewise rerank"""

from argparse import ArgumentParser
from typing import Any

from recsys.base.progress import log
from recsys.cli.flags import add_flags
from recsys.experiment.config import RerankConfig


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("candidates", metavar="CANDIDATES", help="A table of user, item and score.")
    add_flags(parser, RerankConfig, skip=["candidates"], required=["embeddings", "out"])


def execute(**flags: Any) -> None:
    from recsys.data.tables.write import check_output, write_table
    from recsys.experiment.apply import rerank_files

    options = RerankConfig(**flags)
    check_output(options.out, options.inputs().values())
    slates = rerank_files(options)
    write_table(slates, options.out)
    log.info("Wrote the slates of %s users to %s.", f"{slates['user'].n_unique():,}", options.out)
