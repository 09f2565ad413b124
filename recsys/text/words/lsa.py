"""Word vectors learned from the texts themselves, by latent semantic analysis."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Floats
from recsys.base.errors import InputError
from recsys.data.items.embeddings import Embeddings
from recsys.text.tokenising.tokens import Tokens
from recsys.text.words.vectors import Words

DIMENSIONS = 100
MOST_WORDS = 200_000
_SPARE_DIMENSIONS = 12
_ROUNDS = 3
_BLOCK = 100_000


def learn_words(
    tokens: Tokens, vocabulary: list[str], dimensions: int = DIMENSIONS
) -> tuple[Words, Tokens]:
    """Vectors for the commonest words, and the same texts in those words' ids.

    Takes what `tokenise` returns. A word's vector is its row of V·√Σ at length 1, from the
    truncated SVD of the texts' matrix of squared IDFs. Without the squares and the scaling, common
    words crowd out the rest.
    """
    if not vocabulary:
        raise InputError("the texts hold no words to learn from")
    counts = tokens.counts(len(vocabulary))
    kept = (
        pl.DataFrame({"word": vocabulary, "count": counts})
        .with_row_index()
        .sort("count", "word", descending=[True, False])
        .head(MOST_WORDS)
    )
    new_ids = np.full(len(vocabulary), -1, np.int32)
    new_ids[kept["index"].to_numpy()] = np.arange(len(kept))
    tokens = tokens.renumbered(new_ids)
    with threadpool_limits(1, "blas"):  # So that the bits do not depend on the cores.
        vectors = _decompose(_weighted_rows(tokens, len(kept)), dimensions)
    words = Words(kept["word"], vectors)
    words.kind = "lsa"
    return words, tokens


def _weighted_rows(tokens: Tokens, words: int) -> list[Any]:
    """Blocks of unit rows, in which a word counts once however often a text repeats it."""
    blocks = []
    for start in range(0, len(tokens), _BLOCK):
        part = tokens.between(start, start + _BLOCK)
        entries = (
            np.ones(len(part.ids), np.float32),
            part.ids.copy(),
            part.offsets.astype(np.int32),
        )
        blocks.append(sparse.csr_array(entries, shape=(len(part), words)))
        blocks[-1].sum_duplicates()
    texts_with = sum(np.bincount(block.indices, minlength=words) for block in blocks)
    idf = (1 + np.log(len(tokens) / texts_with)).astype(np.float32) ** 2
    for block in blocks:
        block.data = idf[block.indices]
        block.data /= np.repeat(np.sqrt(block.power(2).sum(axis=1)), np.diff(block.indptr))
    return blocks


def _decompose(blocks: list[Any], dimensions: int) -> Floats:
    """Subspace iteration on XᵀX (Halko et al.), which holds nothing as tall as the corpus."""
    words = blocks[0].shape[1]
    basis = np.random.default_rng(0).standard_normal(
        (words, dimensions + _SPARE_DIMENSIONS), np.float32
    )
    for _ in range(1 + _ROUNDS):
        image = np.zeros_like(basis)
        for block in blocks:
            image += block.T @ (block @ basis)
        basis, strengths = _orthonormal(image)
    # The strengths are the singular values of XᵀX, so the squares of X's.
    return Embeddings(basis[:, :dimensions] * strengths[:dimensions] ** 0.25).vectors


def _orthonormal(matrix: Floats) -> tuple[Floats, Floats]:
    """Left singular vectors and values, the strongest first, without those that are noise."""
    precise = matrix.astype(np.float64)
    squares, axes = np.linalg.eigh(precise.T @ precise)
    real = np.flatnonzero(squares > 1e-11 * squares[-1])[::-1]
    strengths = np.sqrt(squares[real])
    return matrix @ (axes[:, real] / strengths).astype(np.float32), strengths.astype(np.float32)
