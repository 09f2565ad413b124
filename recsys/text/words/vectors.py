"""Word vectors: a vocabulary, and a row of a matrix for each of its words."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from recsys.base.arrays import plain
from recsys.base.errors import InputError
from recsys.data.items.embeddings import as_matrix
from recsys.data.items.provenance import fingerprint
from recsys.text.tokenising.lexicon import Lexicon
from recsys.text.tokenising.splitting import Splitter, fold, lexicon_of
from recsys.text.tokenising.tokens import Tokeniser


class Words:
    """Token `i` is `vocabulary[i]`, and its vector is `vectors[rows[i]]`.

    Case is ignored. Of several spellings, the one in lower case counts, or else the first.
    """

    source: str | None = None
    """What `load_words` finds these vectors by."""
    language: str | None = None
    kind = "words"

    def __init__(
        self, vocabulary: Iterable[str], vectors: ArrayLike, rows: ArrayLike | None = None
    ) -> None:
        self.vectors = plain(as_matrix(vectors), np.float32)
        words = pl.Series("written", vocabulary, pl.String)
        if rows is None and len(words) != len(self.vectors):
            raise InputError(f"{len(words):,} words were given for {len(self.vectors):,} vectors")
        rows = np.arange(len(words)) if rows is None else np.asarray(rows)
        if len(rows) != len(words) or ((rows < 0) | (rows >= len(self.vectors))).any():
            raise InputError(f"each word needs one row among the {len(self.vectors):,} vectors")
        table = (
            words.to_frame()
            .with_columns(word=fold(pl.col("written")), row=rows)
            .sort(pl.col("word") != pl.col("written"), maintain_order=True)
            .unique("word", keep="first", maintain_order=True)
        )
        self.vocabulary, self.rows = table["word"], plain(table["row"], np.int32)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} tokens, {self.dimensions} dimensions)"

    def __getstate__(self) -> dict[str, Any]:
        """Without what a worker can build for itself."""
        built = ("_ids", "_lexicon", "_tokenizer")
        return {name: value for name, value in vars(self).items() if name not in built}

    @property
    def dimensions(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def fingerprint(self) -> str:
        """From a spread of rows, so that a mapped file is not read whole."""
        return fingerprint(self.rows, self.vectors[:: 1 + len(self.vectors) // 256])

    def tokeniser(self, splitter: Splitter) -> Tokeniser:
        lexicon = self._lexicon if splitter == Splitter() else None
        return splitter.tokeniser(self._ids.get, lexicon)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return lexicon_of(self.vocabulary, self.rows)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(self.vocabulary.to_list(), range(len(self)), strict=True))
