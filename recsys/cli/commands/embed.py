"""slatewise embed"""

from argparse import SUPPRESS, ArgumentParser
from pathlib import Path
from typing import Any

from recsys.base.progress import log
from recsys.cli.flags import add_flags
from recsys.text.options import EmbedConfig


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("items", metavar="ITEMS", help="A table of item ids and their text.")
    add_flags(parser, EmbedConfig, skip=["items", "encoder"], required=["text", "out"])
    field = EmbedConfig.model_fields["encoder"]
    parser.add_argument(
        "--method",
        "--encoder",
        dest="encoder",
        default=SUPPRESS,
        choices=["sif", "usif"],
        help=f"{field.description} Default: {field.default}.",
    )


def execute(**flags: Any) -> None:
    from recsys.text.files import embed_file
    from recsys.text.storage import encoder_path

    count, out = embed_file(**flags), Path(flags["out"])
    log.info("Wrote %s items to %s, and their encoder to %s.", f"{count:,}", out, encoder_path(out))
