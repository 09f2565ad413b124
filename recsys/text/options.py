"""The settings that say how items' text becomes vectors."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from recsys.base.settings import Input, Names, Settings
from recsys.batches.options import ClusterOptions
from recsys.io.tables.options import ReadOptions


class TextOptions(ClusterOptions):
    text: Names = ()
    """A column of the items table to embed, such as title or genres. Repeat it for several."""
    encoder: Literal["sif", "usif"] = "usif"
    """How a text's word vectors are pooled."""
    words: str | None = None
    """Pretrained vectors: a GloVe, word2vec or fastText file, a spaCy model, or a token table's
    folder or Hugging Face name. By default they are learned from the items' own text."""
    language: str | None = None
    """The text's language, such as en, ru, ja or zh. It picks the tokenizer and word counts."""
    frequencies: str | None = None
    """Where word probabilities come from: corpus, wordfreq, or a file of words and counts."""


class _Files(Settings):
    items: Input
    out: Path
    """The table of vectors to write, best as .parquet. The fitted encoder is stored beside it."""
    like: Path | None = None
    """Earlier embeddings whose encoder to apply, so that new items land in the same space."""


class EmbedConfig(ReadOptions, TextOptions, _Files):
    part_rows: PositiveInt = 50_000
    """The items in one part of the work."""
    scratch: Path | None = None
    """A folder for the parts, which every worker must see. By default the output's folder."""
