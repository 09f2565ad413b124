"""Numbering the space-separated chunks of texts, so that each distinct one is analysed once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Indices, Mask, Offsets
from recsys.base.jit import inner_kernel, leaf_kernel

Bytes = NDArray[np.uint8]
Slots = NDArray[np.uint64]

_MIX = np.uint64(0x9E3779B97F4A7C15)
_ONE, _BYTE, _HALF = np.uint64(1), np.uint64(8), np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)


class Chunks:
    """A growing hash table of byte strings. NUL ends a text, and `separators` end a chunk."""

    def __init__(self, separators: bytes) -> None:
        self._ends = np.zeros(256, np.bool_)
        self._ends[list(b"\0" + separators)] = True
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
            data, self._ends, self._slots, self._starts, self._spelling, numbers, offsets, state
        ):
            old, self._slots = self._slots, np.zeros((4 * len(self._slots), 2), np.uint64)
            self._starts = np.pad(self._starts, (0, 3 * len(self._starts)))
            _rehash(old, self._slots)
        self.count = int(state[3])
        new = self._spelling[first : self._starts[self.count]].tobytes().decode()
        return numbers[: offsets[-1]], offsets, new.split("\0")[:-1]


def as_bytes(texts: Sequence[str]) -> Bytes:
    """UTF-8, with a NUL after each text and none inside."""
    data = np.frombuffer("\0".join([*texts, ""]).encode(errors="replace"), np.uint8)
    if len(data) - np.count_nonzero(data) > len(texts):
        return as_bytes([text.replace("\0", " ") for text in texts])
    return data


@inner_kernel
def _home(key: np.uint64, slots: Slots) -> np.uint64:
    return (((key ^ (key >> _HALF)) * _MIX) >> _HALF) & np.uint64(len(slots) - 1)


@leaf_kernel
def _scan(
    data: Bytes,
    ends_chunk: Mask,
    slots: Slots,
    starts: Offsets,
    spelling: Bytes,
    numbers: Indices,
    offsets: Offsets,
    state: Offsets,
) -> bool:
    """Goes on from `state`, and returns False if the table must grow first.

    Up to eight bytes are their own hash, so most words match without reading their spelling.
    Positions are unsigned, which spares numba the check for negative indices.
    """
    at, text, found, count = np.uint64(state[0]), state[1], state[2], state[3]
    while at < np.uint64(len(data)) and count + 1 < len(starts):
        start, key = at, np.uint64(0)
        while not ends_chunk[data[at]]:
            key = ((key << _BYTE) | (key >> np.uint64(56))) ^ np.uint64(data[at])
            at += _ONE
        length = at - start
        if length > _BYTE:
            for byte in range(start, at):
                key = (key ^ np.uint64(data[byte])) * _MIX
        if length:
            slot = _home(key, slots)
            while slots[slot, 1]:
                if slots[slot, 0] == key and slots[slot, 1] >> _HALF == length:
                    differs = 0
                    if length > _BYTE:
                        known = np.uint64(starts[(slots[slot, 1] & _LOW_HALF) - _ONE])
                        for byte in range(length):
                            differs |= (
                                spelling[known + np.uint64(byte)] ^ data[start + np.uint64(byte)]
                            )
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
    return bool(at == np.uint64(len(data)))


@leaf_kernel
def _rehash(old: Slots, slots: Slots) -> None:
    for entry in range(len(old)):
        if old[entry, 1]:
            slot = _home(old[entry, 0], slots)
            while slots[slot, 1]:
                slot = (slot + _ONE) & np.uint64(len(slots) - 1)
            slots[slot, 0], slots[slot, 1] = old[entry, 0], old[entry, 1]
