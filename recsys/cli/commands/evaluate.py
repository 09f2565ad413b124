"""slatewise evaluate"""

from argparse import ArgumentParser
from typing import Any

from recsys.base.settings import Input, Settings, SlateLength
from recsys.cli.flags import add_flags
from recsys.metrics.options import EvaluateOptions


class _Inputs(Settings):
    truth: Input
    """Held-out events."""
    events: Input = None
    """The training events, for novelty, coverage and the breadth gap."""
    embeddings: Input = None
    """Item vectors, for ILD."""
    items: Input = None
    """A table of items: the catalogue, with its categories."""
    k: SlateLength = 10
    """Where to cut each slate."""


class Options(EvaluateOptions, _Inputs):
    pass


def add_arguments(parser: ArgumentParser) -> None:
    about = "Tables of user, item and rank or score; a 'system' column may hold several systems."
    parser.add_argument("slates", nargs="+", metavar="SLATES", help=about)
    add_flags(parser, Options, required=["truth"])
    parser.add_argument("--json", action="store_true", help="Print JSON instead of tables.")


def execute(slates: list[str], json: bool, **flags: Any) -> None:
    from recsys.io.versions import to_json
    from recsys.metrics.running.evaluate import evaluate
    from recsys.report.terminal import print_evaluation

    settings = Options(**flags).model_dump()
    found = evaluate(slates, history=settings.pop("events"), **settings)
    if json:
        print(to_json(found.to_dict()), end="")
    else:
        print_evaluation(found.to_dict())
