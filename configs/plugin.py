"""A re-ranker and a metric of your own. plugin.toml names them.

To run the contract tests on yours, put this in a pytest file:

    class TestSpaced(rs.RerankerContract):
        reranker = Spaced(diversity=0.5)

    class TestNeighbourDistance(rs.MetricContract):
        metric = neighbour_distance
"""

from typing import Annotated

import numpy as np

import recsys as rs


class Spaced(rs.Reranker):
    """Keeps alike items apart: each pick pays for its likeness to the last few."""

    memory: Annotated[int, rs.Tunable(1, 4)] = 2

    def order(self, vectors, gain, k):
        picks = [0]
        while len(picks) < k:
            likeness = (vectors @ vectors[picks[-self.memory :]].T).max(axis=1)
            value = (1 - self.diversity) * gain - self.diversity * likeness
            value[picks] = -np.inf
            picks.append(int(value.argmax()))
        return picks


@rs.metric("space")
def neighbour_distance(shown):
    """Each slate's mean cosine distance between one item and the next."""
    slates, space = shown.slates, shown.reference.space
    rows = space.rows_of(slates.item_ids)[slates.items]  # -1 for an item without a vector.
    values = np.full(len(slates), np.nan)  # NaN leaves a user out of the mean.
    for user, own in enumerate(np.split(rows, slates.offsets[1:-1])):
        if len(vectors := space.vectors[own[own >= 0]]) > 1:
            values[user] = 1 - (vectors[1:] * vectors[:-1]).sum(axis=1).mean()
    return values
