"""slatewise embed"""

from argparse import SUPPRESS, ArgumentParser
from pathlib import Path
from typing import Any

from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.base.settings import Input, Settings
from recsys.cli.flags import add_flags
from recsys.data.tables.options import ReadOptions
from recsys.embed.text.options import TextOptions


class _Inputs(Settings):
    items: Input
    out: Path
    """The table of vectors to write, best as .parquet. The fitted encoder is stored beside it."""
    like: Path | None = None
    """Earlier embeddings whose encoder to apply, so that new items land in the same space."""


class Options(ReadOptions, TextOptions, _Inputs):
    pass


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("items", metavar="ITEMS", help="A table of item ids and their text.")
    add_flags(parser, Options, skip=["items", "encoder"], required=["text", "out"])
    field = Options.model_fields["encoder"]
    parser.add_argument(
        "--method",
        "--encoder",
        dest="encoder",
        default=SUPPRESS,
        choices=["sif", "usif"],
        help=f"{field.description} Default: {field.default}.",
    )


def execute(**flags: Any) -> None:
    from recsys.data.catalogue import Catalogue
    from recsys.data.embeddings import Embeddings
    from recsys.data.tables.write import check_output
    from recsys.embed.text.catalogue import fit_encoder, item_texts
    from recsys.embed.text.storage import encoder_beside, encoder_path, save_with_encoder

    options = Options(**flags)
    check_output(options.out, [options.items, options.like, options.words, options.frequencies])
    if options.like and flags.keys() & {"encoder", "language", "frequencies"}:
        raise InputError("--like brings its own method, language and frequencies; leave those out")
    catalogue = Catalogue.load(options.items, options.text, options)
    texts = item_texts(catalogue, options.text)
    if options.like:
        encoder = encoder_beside(options.like, Embeddings.load(options.like), options.words)
    else:
        encoder = fit_encoder(texts, options)
    space = encoder.embed(texts, catalogue.ids, options.scheduler)
    titles = catalogue.fields["title" if "title" in catalogue.fields else options.text[0]]
    save_with_encoder(space, encoder, options.out, titles)
    log.info(
        "Wrote %s items in %d dimensions to %s, and their encoder to %s.",
        f"{len(space):,}",
        space.dimensions,
        options.out,
        encoder_path(options.out),
    )
