"""Word probabilities from wordfreq, a file of counts or a mapping."""

import os
from collections.abc import Mapping
from pathlib import Path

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
    table = _counts(source, language).drop_nulls()
    counts = table["count"]
    if not (counts.is_finite() & (counts >= 0)).all() or not counts.sum():
        raise InputError("the word counts are empty or all zero, or one is negative or not finite")
    table = table.group_by(fold(pl.col("word")), maintain_order=True).agg(
        pl.col("count").sum() / counts.sum()
    )
    found = vocabulary.to_frame("word").join(table, on="word", how="left", maintain_order="left")
    if found["count"].is_null().all():
        raise InputError("the word counts and the word vectors have no word in common")
    return plain(found["count"].fill_null(0), float), plain(table["count"], float)


def _counts(source: Frequencies, language: str | None) -> pl.DataFrame:
    if source == "wordfreq":
        import wordfreq

        # Left to itself, wordfreq answers for some languages with another's counts.
        if not wordfreq_knows(language):
            known = ", ".join(sorted(wordfreq.available_languages()))
            raise InputError(f"wordfreq needs the language to be set to one of: {known}")
        source = wordfreq.get_frequency_dict(language)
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
