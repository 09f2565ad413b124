"""The quick way from bytes to the ids of pretrained words: a hash table of their spellings.

A piece is a run of ASCII letters, digits and non-ASCII bytes. A chunk with a piece that the table
cannot settle, such as "Été" or "&amp;", is set aside whole for the full rules.
"""

import numpy as np
import polars as pl

from recsys.base.arrays import Indices, Offsets, plain
from recsys.base.kernels.jit import inner_kernel, kernel, leaf_kernel
from recsys.text.texts import PADDING, Bytes, Eights, Texts, as_bytes, eights
from recsys.text.tokenising.chunks import MIX, ByChunk, Slots, home
from recsys.text.tokenising.tokens import Tokens

_ZERO, _ONE, _EIGHT = np.uint64(0), np.uint64(1), np.uint64(8)
_TOP_BITS = np.uint64(0x8080808080808080)
_KEY_BYTES = 16
_AMPERSAND, _LESS_THAN, _BAR = b"&<|"


class Lexicon:
    def __init__(self, words: pl.DataFrame) -> None:
        """Of `id` and `word`: single folded words, best with the commonest first."""
        # Shorter than a key, so that no longer piece is taken for a word that it starts with.
        words = words.filter(pl.col("word").str.len_bytes() < _KEY_BYTES)
        # A slot holds a word's first and second eight bytes, and its id plus one.
        self._slots = np.zeros((1 << (3 * len(words)).bit_length(), 3), np.uint64)
        spelt, lasts, starts = _pieces(as_bytes(words["word"]))
        # Every other piece is the NUL after a word.
        _fill(
            spelt, lasts, plain(starts[::2], np.uint64), plain(words["id"], np.int32), self._slots
        )

    def read(self, texts: Texts, rules: ByChunk) -> Tokens:
        """The tokens that `rules` would give."""
        data = as_bytes(texts)
        spelt, lasts, starts = _pieces(data)
        ids, places = np.empty((2, len(starts)), np.int32)
        offsets, aside = np.zeros(len(texts) + 1, np.int64), np.empty(len(data), np.uint8)
        size, count = _look_up(data, spelt, lasts, starts, self._slots, ids, places, offsets, aside)
        ids = ids[: offsets[-1]]
        if count:
            chunks = np.frombuffer(aside[:size].tobytes() + bytes(PADDING), np.uint8)
            rest = rules.of_bytes(chunks, count)
            ids = _splice(ids, offsets, rest.ids, rest.offsets)
        return Tokens(ids, offsets)


def _pieces(data: Bytes) -> tuple[Eights, Eights, Eights]:
    """The bytes with ASCII in lower case, a flag on each piece's last, and where pieces start."""
    spelt, firsts, lasts = np.zeros((3, len(data) + PADDING), np.uint8)
    _mark(data, spelt, firsts, lasts)
    starts = np.flatnonzero(firsts[: len(data) - PADDING].view(np.bool_))
    return eights(spelt), eights(lasts), starts.view(np.uint64)


@inner_kernel
def _in_word(byte: np.uint8) -> np.bool_:
    return (byte >= 128) | (np.uint8((byte | 32) - 97) < 26) | (np.uint8(byte - 48) < 10)


@inner_kernel
def _is_sign(byte: np.uint8) -> np.bool_:
    """A text's end, and what may start markup, are pieces of their own."""
    return (byte == 0) | (byte == _AMPERSAND) | (byte == _LESS_THAN)  # type: ignore[no-any-return]


@inner_kernel
def _ends_chunk(byte: np.uint8) -> np.bool_:
    return (byte <= 32) | (byte == _BAR)  # type: ignore[no-any-return]


@leaf_kernel
def _mark(data: Bytes, spelt: Bytes, firsts: Bytes, lasts: Bytes) -> None:
    """With no branch, this takes many bytes a step."""
    firsts[0] = _in_word(data[0]) | _is_sign(data[0])
    for at in range(len(data) - PADDING):
        byte, after = data[at], data[at + 1]
        spelt[at] = byte | (32 * (np.uint8(byte - 65) < 26))
        lasts[at] = 128 * (not (_in_word(byte) & _in_word(after)))
        firsts[at + 1] = (_in_word(after) & (not _in_word(byte))) | _is_sign(after)


@inner_kernel
def _key(spelt: Eights, lasts: Eights, start: np.uint64) -> tuple[np.uint64, np.uint64]:
    """x ^ (x - 1) keeps the bits up to the lowest that is set, or all if none is."""
    near, far = lasts[start], lasts[start + _EIGHT]
    goes_on = _ZERO - (((near - _ONE) & ~near) >> np.uint64(63))
    head, tail = spelt[start], spelt[start + _EIGHT]
    return head & (near ^ (near - _ONE)), tail & (far ^ (far - _ONE)) & goes_on


@inner_kernel
def _slot(slots: Slots, head: np.uint64, tail: np.uint64) -> np.uint64:
    """Where the key is, or else the empty slot where it would go."""
    slot = home(head ^ (tail * MIX), slots)
    while ((slots[slot, 0] ^ head) | (slots[slot, 1] ^ tail)) and slots[slot, 2]:
        slot = (slot + _ONE) & np.uint64(len(slots) - 1)
    return slot


@leaf_kernel
def _fill(spelt: Eights, lasts: Eights, starts: Eights, ids: Indices, slots: Slots) -> None:
    for word in range(len(ids)):
        head, tail = _key(spelt, lasts, starts[word])
        slot = _slot(slots, head, tail)
        slots[slot, 0], slots[slot, 1], slots[slot, 2] = head, tail, ids[word] + 1


@leaf_kernel
def _look_up(
    data: Bytes,
    spelt: Eights,
    lasts: Eights,
    starts: Eights,
    slots: Slots,
    ids: Indices,
    places: Indices,
    offsets: Offsets,
    aside: Bytes,
) -> tuple[int, int]:
    """A chunk set aside gets the id -1. Returns the bytes and the number of those chunks."""
    piece = found = _ZERO
    text = size = count = 0
    while piece < np.uint64(len(starts)):
        at, places[piece] = starts[piece], found
        head, tail = _key(spelt, lasts, at)
        known = slots[_slot(slots, head, tail), 2]
        if known:
            ids[found] = known - _ONE
            found += _ONE
        elif not head:
            text += 1
            offsets[text] = found
        elif (head | tail) & _TOP_BITS or tail >> np.uint64(56) or _is_sign(data[at]):
            while at and not _ends_chunk(data[at - _ONE]):
                at -= _ONE
            while piece and starts[piece - _ONE] >= at:
                piece -= _ONE
            found = np.uint64(places[piece])  # The chunk's earlier words are taken back.
            while not _ends_chunk(data[at]):
                aside[size] = data[at]
                size, at = size + 1, at + _ONE
            ids[found], aside[size] = -1, 0
            found, size, count = found + _ONE, size + 1, count + 1
            while starts[piece + _ONE] < at:
                piece += _ONE
        piece += _ONE
    return size, count


@kernel
def _splice(ids: Indices, offsets: Offsets, more: Indices, starts: Offsets) -> Indices:
    """The nth -1 replaced by the tokens of text n in `more`. Moves the offsets in place."""
    tokens = np.empty(len(ids) + len(more), np.int32)
    found, stop, gap = np.uint64(0), np.uint64(0), 0
    for text in range(1, len(offsets)):
        start, stop = stop, np.uint64(offsets[text])
        for at in range(start, stop):
            if ids[at] >= 0:
                tokens[found] = ids[at]
                found += np.uint64(1)
                continue
            for token in range(starts[gap], starts[gap + 1]):
                tokens[found] = more[token]
                found += np.uint64(1)
            gap += 1
        offsets[text] = found
    return tokens[: offsets[-1]]
