"""Word probabilities from wordfreq, a file of counts or a mapping."""

import gzip
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import msgpack
import polars as pl

from recsys.base.arrays import Doubles, plain
from recsys.base.errors import InputError
from recsys.io.tables.columns import Column
from recsys.io.tables.read import read_table
from recsys.text.tokenising.splitting import fold

Frequencies = str | os.PathLike[str] | Mapping[str, float]

_COLUMNS = (
    Column("word", "text", ("token", "term")),
    Column("count", "number", ("frequency", "freq", "probability", "n")),
)


def wordfreq_knows(language: str | None) -> bool:
    import wordfreq

    return language in wordfreq.available_languages()


def probabilities(
    source: Frequencies, vocabulary: pl.Series, language: str | None
) -> tuple[Doubles, Doubles]:
    """Of each word in the vocabulary (0 if the source lacks it), and of all the source's words."""
    table = _wordfreq(language) if source == "wordfreq" else _shares(_counts(source))
    found = _look_up(vocabulary, table)
    if source == "wordfreq":
        found = _as_wordfreq_spells(vocabulary, found, str(language))
    if found.is_null().all():
        raise InputError("the word counts and the word vectors have no word in common")
    return plain(found.fill_null(0), float), plain(table["count"], float)


def _shares(table: pl.DataFrame) -> pl.DataFrame:
    table = table.drop_nulls()
    counts = table["count"]
    if not (counts.is_finite() & (counts >= 0)).all() or not counts.sum():
        raise InputError("the word counts are empty or all zero, or one is negative or not finite")
    return _folded(table).with_columns(pl.col("count") / counts.sum())


def _folded(table: pl.DataFrame) -> pl.DataFrame:
    return table.group_by(fold(pl.col("word")), maintain_order=True).agg(pl.col("count").sum())


def _look_up(words: pl.Series, table: pl.DataFrame) -> pl.Series:
    return words.to_frame("word").join(table, on="word", how="left", maintain_order="left")["count"]


@lru_cache(maxsize=1)
def _wordfreq(language: str | None) -> pl.DataFrame:
    import wordfreq

    # Left to itself, wordfreq answers for some languages with another's counts.
    if not wordfreq_knows(language):
        known = ", ".join(sorted(wordfreq.available_languages()))
        raise InputError(f"wordfreq needs the language to be set to one of: {known}")
    return _folded(_counts(wordfreq.get_frequency_dict(language)))


def _as_wordfreq_spells(vocabulary: pl.Series, found: pl.Series, language: str) -> pl.Series:
    """It lists groß as gross, της as τησ, 這 as 这, and all four-digit numbers as 0000."""
    from wordfreq.numbers import digit_freq
    from wordfreq.preprocess import preprocess_text
    from wordfreq.util import data_path

    table, forms = _wordfreq(language), {}
    if language == "zh":  # wordfreq's own function for this imports jieba.
        packed = Path(data_path("_chinese_mapping.msgpack.gz")).read_bytes()
        forms = msgpack.unpackb(gzip.decompress(packed), strict_map_key=False)
    at = (found.is_null() & vocabulary.str.contains(r"[^\x00-\x7f]")).arg_true()
    # Lower-casing leaves the dot of Turkish İ as a mark of its own.
    words = vocabulary.gather(at).str.replace_all("i\u0307", "i")
    spelt = pl.Series(
        [preprocess_text(word, cast(Any, language)).translate(forms) for word in words],
        dtype=pl.String,
    )
    found = found.scatter(at, _look_up(spelt, table))

    at = vocabulary.str.contains(r"^[\p{L}0-9]*[0-9]{2}[\p{L}0-9]*$").arg_true()
    numbers = vocabulary.gather(at)
    shares = _look_up(numbers.str.replace_all("[0-9]", "0"), table)
    listed = shares.is_not_null()
    own = pl.Series(list(map(digit_freq, numbers.filter(listed))), dtype=pl.Float64)
    return found.scatter(at.filter(listed), shares.filter(listed) * own)


def _counts(source: Frequencies) -> pl.DataFrame:
    if isinstance(source, Mapping):
        columns = {"word": list(source), "count": list(source.values())}
        return pl.DataFrame(columns, {"word": pl.String, "count": pl.Float64})
    path = Path(source).expanduser()
    if path.is_file() and path.suffix.lower() in ("", ".txt", ".vocab"):
        return _read_list(path)
    return read_table(path, _COLUMNS).frame


def _read_list(path: Path) -> pl.DataFrame:
    """A word and its count on each line, as word2vec and GloVe write them: a quote is a word."""
    lines = pl.Series(path.read_text("utf-8-sig", errors="replace").split("\n")).str.strip_chars()
    lines = lines.filter(lines != "")
    table = lines.str.extract_groups(r"^(?<word>.*\S)\s+(?<count>\S+)$").struct.unnest()
    table = table.with_columns(pl.col("count").cast(pl.Float64, strict=False))
    # The first line may be a header.
    if len(broken := lines[1:].filter(table["count"][1:].is_null())):
        raise InputError(
            f"{path.name}: expected a word, a space and a count, not {broken[0][:40]!r}"
        )
    return table
