"""Embedding the text columns of a catalogue."""

from collections.abc import Sequence

import polars as pl

from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.data.items.catalogue import Catalogue
from recsys.text.encoder import TextEncoder
from recsys.text.options import TextOptions
from recsys.text.sif import ENCODERS
from recsys.text.words.sources import load_words


def fit_encoder(texts: pl.Series, options: TextOptions) -> TextEncoder:
    return new_encoder(options).fit(texts)


def new_encoder(options: TextOptions) -> TextEncoder:
    words = load_words(options.words) if options.words else None
    if (
        words
        and words.kind == "words"
        and not (options.language or words.language or options.frequencies)
    ):
        log.info("Words are weighted by their counts in this text; --language usually does better.")
    encoder = ENCODERS[options.encoder]
    return encoder(words, language=options.language, frequencies=options.frequencies)


def item_texts(catalogue: Catalogue, columns: Sequence[str]) -> pl.Series:
    """Each item's columns as one text."""
    if not columns:
        raise InputError("name at least one column of text, as in --text title")
    if missing := [name for name in columns if name not in catalogue.fields]:
        raise InputError(f"the items have no column {missing[0]!r}")
    parts = [catalogue.fields[name].alias("text") for name in dict.fromkeys(columns)]
    return pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series()
