"""The facets in which people notice variety, and how much each counts."""

from collections.abc import Mapping

import numpy as np

from recsys.base.arrays import Floats
from recsys.candidates.taste import without_popularity
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance
from recsys.data.lists import ItemLists
from recsys.density.statistic import densities

# Re-ranking takes time in proportion to the blend's width.
_MOST_DIMENSIONS = 48
_PAIRS, _USERS = 20_000, 5_000
# Text helps if one user's items are at least this much more alike in it than chance would have.
_LEAST_SIGNAL = 0.01
_CATEGORIES = Provenance(encoder="categories")


def category_space(labels: ItemLists) -> Embeddings:
    """An axis for each category. An item with none has no vector."""
    count = len(labels.item_ids)
    axes = (
        np.eye(count or 1, dtype=np.float32) if count <= _MOST_DIMENSIONS else _nearly_apart(count)
    )
    return Embeddings(labels.to_csr() @ axes[:count], labels.key_ids, _CATEGORIES)


def _nearly_apart(count: int) -> Floats:
    """Random directions. Unlike principal components, they keep small categories."""
    return np.random.default_rng(0).standard_normal((count, _MOST_DIMENSIONS), np.float32)


def narrowed(space: Embeddings) -> Embeddings:
    """The space in its leading principal directions."""
    if space.dimensions <= _MOST_DIMENSIONS:
        return space
    axes = np.linalg.eigh((space.vectors.T @ space.vectors).astype(np.float64))[1]
    leading = axes[:, -_MOST_DIMENSIONS:].astype(np.float32)
    return Embeddings(space.vectors @ leading, space.ids, space.provenance)


def reflects_interests(space: Embeddings, history: ItemLists) -> bool:
    """Whether one user's items are clearly more alike here than equally popular items are."""
    found = densities(history.sample(_USERS, 0), without_popularity(space, history)).density
    found = found[~np.isnan(found)]
    return len(found) > 1 and found.mean() - 2 * found.std() / len(found) ** 0.5 > _LEAST_SIGNAL


def balanced_weights(facets: Mapping[str, Embeddings], lists: ItemLists) -> dict[str, float]:
    """Shares of the cosine under which each facet moves it equally, so that none is starved.

    Each is inverse to the deviation of the facet's cosines between two items of one list.
    """
    if len(facets) == 1 or not len(lists.items):
        return dict.fromkeys(facets, 1 / len(facets))
    rng, inverse = np.random.default_rng(0), {}
    first = rng.integers(len(lists.items), size=_PAIRS)
    owners = np.searchsorted(lists.offsets, first, side="right") - 1
    second = lists.offsets[owners] + rng.integers(lists.lengths[owners])
    for name, space in facets.items():
        rows = space.rows_of(lists.item_ids)[lists.items[np.stack([first, second])]]
        ours, theirs = space.vectors[rows[:, (rows >= 0).all(axis=0) & (first != second)]]
        deviation = float(np.einsum("ij,ij->i", ours, theirs).std()) if len(ours) else 0.0
        # The floor keeps a facet that hardly varies from taking all the weight.
        inverse[name] = 1 / max(deviation, 0.1)
    return {name: round(value / sum(inverse.values()), 3) for name, value in inverse.items()}
