"""From texts to token ids and offsets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from recsys.base.arrays import Indices, Offsets, offsets_of, plain
from recsys.base.kernels.jit import kernel
from recsys.text.texts import Texts, as_texts, batches


@dataclass(frozen=True, eq=False)
class Tokens:
    """Text `i` has the tokens `ids[offsets[i] : offsets[i + 1]]`."""

    ids: Indices
    offsets: Offsets

    @classmethod
    def join(cls, parts: Iterable["Tokens"]) -> Self:
        """The parts' texts, one part after another."""
        ids, offsets = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
        size = 0
        for part in parts:
            ids.append(part.ids)
            offsets.append(part.offsets[1:] + size)
            size += len(part.ids)
        return cls(np.concatenate(ids), np.concatenate(offsets))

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


@dataclass(frozen=True)
class Tokeniser:
    read: Callable[[Texts], Tokens]
    """Takes one batch; several threads call it at once."""

    def __call__(self, texts: Iterable[str | None]) -> Tokens:
        texts = as_texts(texts)
        return Tokens.join(self.read(texts[batch]) for batch in batches(texts))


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
