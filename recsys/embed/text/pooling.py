"""From tokens to one vector a text: a weighted mean, less the common components."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Floats, Indices, Offsets, aligned_rows, plain
from recsys.base.blocks import map_blocks
from recsys.base.errors import InputError
from recsys.base.jit import inner_kernel, kernel
from recsys.data.vectors import dot
from recsys.embed.text.tokens import Tokens
from recsys.embed.text.words import Words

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
            self.per_dimension, self.components, self.shares, out,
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


@kernel
def _pool(
    ids: Indices,
    offsets: Offsets,
    vectors: Floats,
    rows: Indices,
    weights: Floats,
    per_dimension: bool,
    components: Floats,
    shares: Floats,
    out: Floats,
) -> None:
    size = vectors.shape[1]
    total, squares = np.empty((1, size), np.float32), np.empty(size, np.float32)
    projections = np.empty(len(shares), np.float32)
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        for x in range(size):
            total[0, x] = squares[x] = 0
        at = start
        # Four at a time: the rows load side by side, and the sums are stored less often.
        while at + 4 <= stop:
            i, j, k, m = ids[at], ids[at + 1], ids[at + 2], ids[at + 3]
            a, b, c, d = rows[i], rows[j], rows[k], rows[m]
            wa, wb, wc, wd = weights[i], weights[j], weights[k], weights[m]
            for x in range(size):
                va, vb, vc, vd = vectors[a, x], vectors[b, x], vectors[c, x], vectors[d, x]
                total[0, x] += wa * va + wb * vb + wc * vc + wd * vd
                if per_dimension:
                    squares[x] += va * va + vb * vb + vc * vc + vd * vd
            at += 4
        for rest in range(at, stop):
            a, wa = rows[ids[rest]], weights[ids[rest]]
            for x in range(size):
                total[0, x] += wa * vectors[a, x]
                if per_dimension:
                    squares[x] += vectors[a, x] * vectors[a, x]
        if per_dimension:
            # One typical square more keeps a single word from becoming a pattern of signs.
            least = np.float32(1e-30)
            for x in range(size):
                least += squares[x]
            least /= np.float32(size * max(1, stop - start))
            for x in range(size):
                total[0, x] /= np.sqrt(squares[x] + least)
        _remove(total, components, shares, projections)
        scale = np.float32(1 / max(1, stop - start))
        for x in range(size):
            out[text, x] = scale * total[0, x]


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
