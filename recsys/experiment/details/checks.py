"""Whether variety in a space means anything, and how large a live test must be."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from recsys.base.arrays import Floats, evenly
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.experiment.pipeline.stage import Stage
from recsys.metrics.evaluation import Evaluation

# The mean cosine of random pairs, above which a space has collapsed.
_COLLAPSED = 0.95
_MOST_LISTS, _LEAST_Z = 5_000, 3.0
# z for a two-sided test at 5%, plus z for a power of 80%.
_Z_SUM = 1.95996 + 0.84162
_USUAL_LOSS = 0.02


def space_flaw(test: Stage) -> str | None:
    """`collapsed`; or `no_taste`, for a space that was learned from a log with none in it."""
    reference, space = test.reference, test.batch.space
    centre = space.vectors.sum(axis=0, dtype=np.float64) / max(1, space.has_vector.sum())
    if centre @ centre > _COLLAPSED:
        return "collapsed"
    leading = next(iter(test.spaces.weights)) if test.spaces else space.provenance.encoder
    if leading not in ("taste", "als") or reference.history is None:
        return None
    rows = evenly(len(reference.users), _MOST_LISTS)
    past, later = reference.own_history.take(rows), reference.held_out.take(rows)
    found = predicts_likes(reference.other_spaces.get(leading, space), past, later)
    return None if found else "no_taste"


def predicts_likes(space: Embeddings, past: ItemLists, later: ItemLists) -> bool:
    """Whether users' later items are clearly nearer to their own past than to another user's."""
    before, after = _centroids(space, past), _centroids(space, later)
    edge = np.einsum("ij,ij->i", before - np.roll(before, len(before) // 2, axis=0), after)
    return bool(edge.mean() * math.sqrt(len(edge)) > _LEAST_Z * edge.std())


def _centroids(space: Embeddings, lists: ItemLists) -> Floats:
    sums = replace(lists, values=None).to_csr() @ space.for_items(lists.item_ids).vectors
    return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9))


def live_test(evaluation: Evaluation, floor: float) -> dict[str, Any] | None:
    """The users that each of two arms needs to detect the loss in NDCG that the floor allows.

    n = 2 (z₁ + z₂)² σ² / (loss × mean)², from the spread between users today.
    """
    values, clusters = np.asarray(evaluation.values["base"]["ndcg"]), evaluation.reference.clusters
    known = ~np.isnan(values)
    if known.sum() < 2 or not (mean := values[known].mean()):
        return None
    users = np.arange(len(values)) if clusters is None else clusters
    lists = np.bincount(users[known])
    residuals = np.bincount(users[known], values[known] - mean)[lists > 0]
    spread = math.sqrt(residuals @ residuals / max(1, len(residuals) - 1)) / lists[lists > 0].mean()
    loss = round(1 - floor, 6) if 0 < floor < 1 else _USUAL_LOSS
    needed = math.ceil(2 * (_Z_SUM * spread / (loss * mean)) ** 2)
    requests = evaluation.reference.requests
    unit = "requests" if requests is not None and not len(requests.user_ids) else "users"
    return {"loss": loss, "users": needed, "unit": unit}
