"""From texts to token ids and offsets."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from recsys.base.arrays import Indices, Mask, Offsets, offsets_of, plain
from recsys.base.errors import InputError
from recsys.base.jit import kernel, leaf_kernel
from recsys.embed.text.chunks import Chunks, as_bytes

Texts = list[Any] | pl.Series

_BATCH = 4_096
_MOST_REMEMBERED_BYTES = 150 << 20


@dataclass(frozen=True, eq=False)
class Tokens:
    """Text `i` has the tokens `ids[offsets[i] : offsets[i + 1]]`."""

    ids: Indices
    offsets: Offsets

    @classmethod
    def join(cls, parts: Iterable["Tokens"]) -> Self:
        """The parts' texts, one part after another."""
        parts = list(parts)
        return cls(
            np.concatenate([np.empty(0, np.int32), *(part.ids for part in parts)]),
            offsets_of(
                np.concatenate([[], *(np.diff(part.offsets) for part in parts)]).astype(int)
            ),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def filled(self) -> int:
        """The number of texts that have a token."""
        return int(np.count_nonzero(np.diff(self.offsets)))

    def counts(self, size: int) -> Offsets:
        """How often each id below `size` occurs."""
        counts = np.zeros(size, np.int64)
        np.add.at(counts, self.ids, 1)
        return counts

    def between(self, start: int, stop: int) -> "Tokens":
        offsets = self.offsets[start : stop + 1]
        return Tokens(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])

    def renumbered(self, new_ids: Indices) -> "Tokens":
        """Each id replaced by `new_ids[id]`, and left out where that is negative."""
        known = new_ids >= 0
        return self.expanded(Tokens(plain(new_ids[known], np.int32), offsets_of(known)))

    def expanded(self, parts: "Tokens") -> "Tokens":
        """Each id replaced by the tokens of text number `id` in `parts`."""
        return Tokens(*_expand(self.ids, self.offsets, parts.ids, parts.offsets))


class Tokeniser:
    """Cuts texts at spaces and `|`, and has `analyse` turn each distinct chunk into tokens, once.

    With `whole`, a text is one chunk.
    Where only some ids are `meaningful`, a text with none of them, such as "???", has no tokens.
    """

    _chunks: Chunks
    _known: Tokens

    def __init__(
        self,
        analyse: Callable[[list[str]], Tokens],
        whole: bool = False,
        meaningful: Mask | None = None,
    ) -> None:
        self._analyse, self._whole, self._meaningful = analyse, whole, meaningful
        self._lock = threading.Lock()
        self._forget()

    def __call__(self, texts: Iterable[str | None]) -> Tokens:
        return Tokens.join(self.batches(as_texts(texts)))

    def batches(self, texts: Texts) -> Iterator[Tokens]:
        """The tokens of a few thousand texts at a time."""
        for start in range(0, len(texts), _BATCH):
            batch = texts[start : start + _BATCH]
            yield self._tokenise(batch.to_list() if isinstance(batch, pl.Series) else batch)

    def _tokenise(self, texts: list[Any]) -> Tokens:
        try:
            data = as_bytes(texts)
        except TypeError:
            data = as_bytes(list(map(as_text, texts)))
        with self._lock:
            if self._chunks.size > _MOST_REMEMBERED_BYTES:
                self._forget()
            try:
                numbers, offsets, new = self._chunks.number(data, len(texts))
                if new:
                    known, more = self._known, self._analyse(new)
                    self._known = Tokens(
                        np.concatenate([known.ids, more.ids]),
                        np.concatenate([known.offsets, more.offsets[1:] + len(known.ids)]),
                    )
            except BaseException:
                self._forget()  # Or chunks would be left with numbers but without tokens.
                raise
            known = self._known
        tokens = Tokens(numbers, offsets).expanded(known)
        if self._meaningful is None:
            return tokens
        kept = _keep_meaningful(tokens.ids, tokens.offsets, self._meaningful)
        return Tokens(tokens.ids[:kept], tokens.offsets)

    def _forget(self) -> None:
        self._chunks, self._known = Chunks(self._whole), Tokens.join([])


def as_texts(texts: Any) -> Texts:
    """A list or series, which can be sliced, from any collection of strings."""
    if isinstance(texts, str | bytes) or len(getattr(texts, "shape", [0])) != 1:
        raise InputError("texts must be a list or one column of strings, such as ['a red hat']")
    return texts if isinstance(texts, list | pl.Series) else list(texts)


def as_text(value: Any) -> str:
    """Missing values are empty, a list of tags is its tags, and a number is its digits."""
    if isinstance(value, list | tuple | np.ndarray):
        return " ".join(map(as_text, value))
    if isinstance(value, bytes):
        raise InputError("texts must be strings, not bytes; decode them first")
    # Of pandas' missing values, NA refuses to be compared, so they go by their spelling.
    missing = not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")
    return "" if missing else str(value)


@kernel
def _expand(
    numbers: Indices, offsets: Offsets, ids: Indices, starts: Offsets
) -> tuple[Indices, Offsets]:
    total = 0
    for number in numbers:
        total += starts[number + 1] - starts[number]
    tokens, bounds = np.empty(total, np.int32), np.zeros(len(offsets), np.int64)
    found = 0
    for text in range(len(offsets) - 1):
        for at in range(offsets[text], offsets[text + 1]):
            for token in range(starts[numbers[at]], starts[numbers[at] + 1]):
                tokens[found] = ids[token]
                found += 1
        bounds[text + 1] = found
    return tokens, bounds


@leaf_kernel
def _keep_meaningful(ids: Indices, offsets: Offsets, meaningful: Mask) -> int:
    """Empties, in place, the texts without a meaningful token. Returns how many ids are left."""
    kept = stop = 0
    for text in range(len(offsets) - 1):
        start, stop = stop, offsets[text + 1]
        first = start
        while first < stop and not meaningful[ids[first]]:
            first += 1
        if first < stop:
            if kept < start:
                for at in range(stop - start):
                    ids[kept + at] = ids[start + at]
            kept += stop - start
        offsets[text + 1] = kept
    return kept
