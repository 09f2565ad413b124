"""Numbering the space-separated chunks of texts, so that each distinct one is analysed once."""

import threading
from collections.abc import Callable

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from recsys.base.arrays import Indices, Offsets
from recsys.base.kernels.jit import inner_kernel, leaf_kernel
from recsys.text.texts import Bytes, Eights, Texts, as_bytes, eights
from recsys.text.tokenising.tokens import Tokens

Slots = NDArray[np.uint64]

_MOST_REMEMBERED_BYTES = 150 << 20
MIX = np.uint64(0x9E3779B97F4A7C15)
_ONE, _EIGHT, _HALF = np.uint64(1), np.uint64(8), np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_EACH_BYTE, _TOP_BITS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)


class ByChunk:
    """Cuts texts at spaces and `|`, and has `analyse` turn each distinct chunk into tokens, once.

    With `whole`, a text is one chunk.
    """

    _known: Tokens

    def __init__(self, analyse: Callable[[list[str]], Tokens], whole: bool = False) -> None:
        self._analyse, self._whole, self._lock = analyse, whole, threading.Lock()
        self._forget()

    def __call__(self, texts: Texts) -> Tokens:
        return self.of_bytes(as_bytes(texts), len(texts))

    def of_bytes(self, data: Bytes, texts: int) -> Tokens:
        with self._lock:
            if self._chunks.size > _MOST_REMEMBERED_BYTES:
                self._forget()
            try:
                numbers, offsets, new = self._chunks.number(data, texts)
                if new:
                    self._known = Tokens.join([self._known, self._analyse(new)])
            except BaseException:
                self._forget()  # Or chunks would be left with numbers but without tokens.
                raise
            known = self._known
        return Tokens(numbers, offsets).expanded(known)

    def _forget(self) -> None:
        self._chunks, self._known = _Chunks(self._whole), Tokens.join([])


class _Chunks:
    """A growing hash table of byte strings.

    NUL ends a text. Unless texts are kept `whole`, a space, control character or `|` ends a chunk.
    """

    def __init__(self, whole: bool) -> None:
        self._ends = np.array([1, 0] if whole else [ord(" ") + 1, ord("|")], np.uint64) * _EACH_BYTE
        # A slot holds a chunk's hash, then its length and its number plus one.
        self._slots = np.zeros((1 << 12, 2), np.uint64)
        self._starts = np.zeros(1 << 11, np.int64)
        self._spelling = np.empty(0, np.uint8)
        self.count = 0

    @property
    def size(self) -> int:
        """Roughly the bytes in use."""
        return int(self._starts[self.count]) + 100 * self.count

    def number(self, data: Bytes, texts: int) -> tuple[Indices, Offsets, list[str]]:
        """The numbers of all chunks, where each text's start, and the chunks that are new."""
        numbers, offsets = np.empty(len(data) // 2 + 1, np.int32), np.zeros(texts + 1, np.int64)
        first = used = int(self._starts[self.count])
        if len(self._spelling) < used + len(data):
            spelling = np.empty(2 * used + len(data), np.uint8)
            spelling[:used] = self._spelling[:used]
            self._spelling = spelling
        state = np.array([0, 0, 0, self.count])
        while not _scan(
            data, eights(data), self._ends, self._slots, self._starts, self._spelling,
            numbers, offsets, state,
        ):  # fmt: skip
            old, self._slots = self._slots, np.zeros((4 * len(self._slots), 2), np.uint64)
            self._starts = np.pad(self._starts, (0, 3 * len(self._starts)))
            _rehash(old, self._slots)
        self.count = int(state[3])
        new = self._spelling[first : self._starts[self.count]].tobytes().decode()
        return numbers[: offsets[-1]], offsets, new.split("\0")[:-1]


@inner_kernel
def _ends(eight: np.uint64, below: np.uint64, equal: np.uint64) -> np.uint64:
    """The lowest set bit, if any, is the top bit of the first byte that ends a chunk."""
    other = eight ^ equal
    return (((eight - below) & ~eight) | ((other - _EACH_BYTE) & ~other)) & _TOP_BITS


@inner_kernel
def home(key: np.uint64, slots: Slots) -> np.uint64:
    return (((key ^ (key >> _HALF)) * MIX) >> _HALF) & np.uint64(len(slots) - 1)


@leaf_kernel
def _scan(
    data: Bytes,
    eights: Eights,
    ends: Slots,
    slots: Slots,
    starts: Offsets,
    spelling: Bytes,
    numbers: Indices,
    offsets: Offsets,
    state: Offsets,
) -> bool:
    """Goes on from `state`, and returns False if the table must grow first.

    Up to eight bytes map to their hash one to one, and match without a look at their spelling.
    Positions are unsigned, which spares numba the check for negative indices.
    """
    at, text, found, count = np.uint64(state[0]), state[1], state[2], state[3]
    below, equal = ends[0], ends[1]
    while at < np.uint64(len(eights)) and count + 1 < len(starts):
        start, key = at, np.uint64(0)
        while True:
            marks = _ends(eights[at], below, equal)
            if marks:
                break
            key = (key ^ eights[at]) * MIX
            key ^= key >> _HALF
            at += _EIGHT
        bits = np.uint64(trailing_zeros(marks)) - np.uint64(7)
        key ^= eights[at] & ((_ONE << bits) - _ONE)
        at += bits // _EIGHT
        length = at - start
        if length:
            slot = home(key, slots)
            while slots[slot, 1]:
                if slots[slot, 0] == key and slots[slot, 1] >> _HALF == length:
                    differs = 0
                    if length > _EIGHT:
                        known = np.uint64(starts[(slots[slot, 1] & _LOW_HALF) - _ONE])
                        for byte in range(start, at):
                            differs |= spelling[known + byte - start] ^ data[byte]
                    if not differs:
                        break
                slot = (slot + _ONE) & np.uint64(len(slots) - 1)
            if not slots[slot, 1]:
                end = starts[count]
                for byte in range(start, at):
                    spelling[end] = data[byte]
                    end += 1
                spelling[end] = 0
                count += 1
                starts[count] = end + 1
                slots[slot, 0], slots[slot, 1] = key, (length << _HALF) | np.uint64(count)
            numbers[found] = (slots[slot, 1] & _LOW_HALF) - _ONE
            found += 1
        if data[at] == 0:
            text += 1
            offsets[text] = found
        at += _ONE
    state[0], state[1], state[2], state[3] = at, text, found, count
    return bool(at == np.uint64(len(eights)))


@leaf_kernel
def _rehash(old: Slots, slots: Slots) -> None:
    for entry in range(len(old)):
        if old[entry, 1]:
            slot = home(old[entry, 0], slots)
            while slots[slot, 1]:
                slot = (slot + _ONE) & np.uint64(len(slots) - 1)
            slots[slot, 0], slots[slot, 1] = old[entry, 0], old[entry, 1]
