"""The settings that say how items' text becomes vectors."""

from typing import Literal

from recsys.base.scale import ClusterOptions
from recsys.base.settings import Names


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
