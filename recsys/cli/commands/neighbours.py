"""slatewise neighbours"""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from recsys.base.errors import InputError
from recsys.base.settings import Input, Settings, SlateLength
from recsys.cli.flags import add_flags
from recsys.io.tables.options import ReadOptions

_LONGEST_TITLE = 100


class _Inputs(Settings):
    embeddings: Path
    item: str | None = None
    """The id of the item whose neighbours to find."""
    query: str | None = None
    """Words to search for, in embeddings that `slatewise embed` made."""
    k: SlateLength = 10
    """How many to show."""
    items: Input = None
    """A table of titles, for embeddings that hold none."""
    words: str | None = None
    """Where the pretrained vectors are now, if they have moved."""


class Options(ReadOptions, _Inputs):
    pass


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("embeddings", metavar="EMBEDDINGS", help="A file of item vectors.")
    add_flags(parser, Options, skip=["embeddings"])
    parser.add_argument("--json", action="store_true", help="Print JSON, not a table.")


def execute(json: bool, **flags: Any) -> None:
    import polars as pl

    from recsys.analytics.neighbours import neighbours
    from recsys.data.catalogue import Catalogue
    from recsys.data.ids import Ids
    from recsys.io.embedding_files import load_embeddings
    from recsys.io.loading.catalogue import read_catalogue
    from recsys.io.versions import to_json
    from recsys.report.terminal import print_table

    options = Options(**flags)
    if (options.item is None) == (options.query is None):
        raise InputError("give either --item ID or --query TEXT")
    space, encoder = load_embeddings(options.embeddings, options), None
    if options.query is not None:
        from recsys.text.storage import encoder_beside

        encoder = encoder_beside(options.embeddings, options.words, space)
    found = neighbours(space, item=options.item, query=options.query, encoder=encoder, k=options.k)
    if options.items is None and options.embeddings.suffix.lower() in (".npy", ".npz"):
        catalogue = Catalogue(space.ids, pl.DataFrame())
    else:
        catalogue = read_catalogue(options.items or options.embeddings, (), options)
    found = found.with_columns(title=catalogue.titles(Ids(found["item"])))
    if json:
        print(to_json({"neighbours": found.to_dicts()}), end="")
        return
    subject = options.query or catalogue.titles(Ids(pl.Series([options.item])))[0]
    print_table(
        f"Nearest to {_shortened(subject)}",
        ["item", "title", "cosine"],
        (
            [str(item), _shortened(title), f"{cosine:.3f}"]
            for item, title, cosine in found["item", "title", "cosine"].rows()
        ),
        text_columns=2,
    )


def _shortened(title: str) -> str:
    line = " ".join(title.split())
    return line if len(line) <= _LONGEST_TITLE else f"{line[: _LONGEST_TITLE - 1]}…"
