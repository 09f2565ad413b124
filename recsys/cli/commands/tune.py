"""slatewise tune"""

from argparse import ArgumentParser
from typing import Any

from recsys.cli.flags import add_flags
from recsys.experiment.own_model.options import TuneConfig


def add_arguments(parser: ArgumentParser) -> None:
    about = TuneConfig.model_fields["candidates"].description
    parser.add_argument("candidates", metavar="CANDIDATES", help=about)
    parser.add_argument("--config", metavar="FILE", help="A TOML file; flags override its keys.")
    add_flags(parser, TuneConfig, skip=["candidates"], required=["out"])


def execute(**flags: Any) -> None:
    from recsys.report.run.result import tune
    from recsys.report.run.terminal import print_run

    print_run(tune(**flags).summary, flags["out"])
