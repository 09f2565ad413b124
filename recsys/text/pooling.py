"""From tokens to one vector a text: a weighted mean, less the common components."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Floats, Indices, Offsets, aligned_rows, plain
from recsys.base.errors import InputError
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.jit import inner_kernel, leaf_kernel
from recsys.base.kernels.lanes import LANES, coming, load, prefetch, spread, store, times_plus
from recsys.base.kernels.vectors import dot
from recsys.text.tokenising.tokens import Tokens
from recsys.text.words.vectors import Words

_BLOCK = 16_384
_LEAST_COMMON = 0.75


@dataclass(frozen=True, eq=False)
class Pooling:
    words: Words
    weights: Floats
    """One for each token id."""
    per_dimension: bool
    """Whether each dimension is divided by its length over the text's tokens."""
    components: Floats
    """Orthonormal rows."""
    shares: Floats
    """How much of each component is removed."""

    def __call__(self, tokens: Tokens) -> Floats:
        """(texts, dimensions), with a row of zeros for a text without tokens."""
        out = aligned_rows(len(tokens), self.words.dimensions)
        map_blocks(
            lambda start, stop: self.write(tokens.between(start, stop), out[start:stop]),
            len(tokens),
            len(tokens.ids),
        )
        return out

    def write(self, tokens: Tokens, out: Floats) -> None:
        """The same on this thread alone, into `out`."""
        _pool(
            tokens.ids, tokens.offsets, self.words.vectors, self.words.rows, self.weights,
            self.per_dimension, _padded(self.components), self.shares,
            _padded(np.zeros((2, out.shape[1]), np.float32)), np.empty_like(self.shares), out,
        )  # fmt: skip

    def without_common(self, tokens: Tokens, count: int, cautious: bool = False) -> "Pooling":
        """Removes these texts' first `count` singular vectors, each by its share σᵢ²/Σσ².

        If `cautious`, none is removed where the first is a topic of some texts, not common to all.
        """
        if count == 0:
            return self
        total, gram = np.zeros(self.words.dimensions), np.zeros((self.words.dimensions,) * 2)
        with threadpool_limits(1, "blas"):  # So that the bits do not depend on the cores.
            for start in range(0, len(tokens), _BLOCK):
                means = self(tokens.between(start, start + _BLOCK))
                total += means.sum(axis=0)
                gram += means.T @ means
            if not np.isfinite(gram).all():
                raise InputError("the word vectors hold NaN or infinity")
            squares, axes = np.linalg.eigh(gram)
        # The squared mean projection over the mean square: for a topic, its share of the texts.
        if cautious and (total @ axes[:, -1]) ** 2 < _LEAST_COMMON * tokens.filled * squares[-1]:
            return self
        rank = np.count_nonzero(squares > 1e-6 * squares[-1])
        top = np.arange(len(squares))[::-1][: min(count, max(rank - 1, 0))]
        shares = plain(squares[top] / squares[top].sum(), np.float32)
        return replace(self, components=plain(axes[:, top].T, np.float32), shares=shares)


def _padded(matrix: Floats) -> Floats:
    """With zeros up to whole lanes, so that no loop over a row ends in a slow remainder."""
    padded = aligned_rows(len(matrix), -(-matrix.shape[1] // LANES) * LANES)
    padded[:, : matrix.shape[1]], padded[:, matrix.shape[1] :] = matrix, 0
    return padded


@leaf_kernel
def _pool(
    ids: Indices,
    offsets: Offsets,
    vectors: Floats,
    rows: Indices,
    weights: Floats,
    per_dimension: bool,
    components: Floats,
    shares: Floats,
    sums: Floats,
    projections: Floats,
    out: Floats,
) -> None:
    size, padded = vectors.shape[1], sums.shape[1]
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        for column in range(0, size, LANES):
            prefetch(out, (text + 1) * size + column)
        _add_up(ids, start, stop, vectors, rows, weights, per_dimension, sums)
        if per_dimension:
            # One typical square more keeps a single word from becoming a pattern of signs.
            least = np.float32(1e-30)
            for x in range(padded):
                least += sums[1, x]
            least /= np.float32(size * max(1, stop - start))
            for x in range(padded):
                sums[0, x] /= np.sqrt(sums[1, x] + least)
        _remove(sums, components, shares, projections)
        scale = np.float32(1 / max(1, stop - start))
        for x in range(size):
            out[text, x] = scale * sums[0, x]


@inner_kernel
def _add_up(
    ids: Indices,
    start: int,
    stop: int,
    vectors: Floats,
    rows: Indices,
    weights: Floats,
    squared: bool,
    sums: Floats,
) -> None:
    """Row 0 of `sums` gets the weighted sum of the vectors, and row 1 the sum of their squares."""
    size = vectors.shape[1]
    if size < LANES:
        for x in range(size):
            sums[0, x] = sums[1, x] = 0
        for token in ids[start:stop]:
            row, weight = rows[token], weights[token]
            for x in range(size):
                sums[0, x] += weight * vectors[row, x]
                sums[1, x] += vectors[row, x] * vectors[row, x]
        return
    for column in range(0, size, LANES):
        column = min(column, size - LANES)  # The last lanes overlap those before them.
        total = squares = spread(0.0)
        for at in range(start, stop):
            prefetch(vectors, rows[coming(ids, at)] * size + column)
            token = np.uint32(ids[np.uint64(at)])
            part = load(vectors, rows[token] * size + column)
            total = times_plus(spread(weights[token]), part, total)
            if squared:
                squares = times_plus(part, part, squares)
        store(sums, column, total)
        store(sums, sums.shape[1] + column, squares)


@inner_kernel
def _remove(total: Floats, components: Floats, shares: Floats, projections: Floats) -> None:
    """A text that is nothing but the common component keeps it, or only noise would be left."""
    for row in range(len(shares)):
        projections[row] = shares[row] * dot(total, 0, components, row)
    if len(shares) and projections[0] ** 2 < (1 - 1e-5) * dot(total, 0, total, 0):
        for row in range(len(shares)):
            amount = projections[row]
            for x in range(total.shape[1]):
                total[0, x] -= amount * components[row, x]
