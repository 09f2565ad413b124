"""slatewise run"""

from argparse import ArgumentParser
from typing import Any

from recsys.base.errors import InputError
from recsys.cli.flags import add_flags
from recsys.experiment.config import RunConfig, load_config


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", metavar="CONFIG.toml", help="Flags override its keys.")
    add_flags(parser, RunConfig)
    parser.usage = "%(prog)s [CONFIG.toml] --events FILE --out PATH [--items FILE] [OPTIONS]"
    parser.description = (
        "From an interaction log to a tuned, diversified slate for every user. To start, give only "
        "--events and --out, and --items for titles and categories. The flags in the later groups "
        "can wait."
    )


def execute(config: str | None, **flags: Any) -> None:
    out = load_config(RunConfig, config, **flags).out
    if out is None:
        raise InputError("--out is required: the folder to write the results to")
    from recsys.report.run.result import run
    from recsys.report.run.terminal import print_run

    print_run(run(config, **flags).summary, out)
