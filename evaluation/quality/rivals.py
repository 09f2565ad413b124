"""Four well-tuned rivals for the base, written plainly and apart from the product's sources.

python -m evaluation.quality.rivals DATA RIVALS.jsonl

Each rival's settings are chosen on validation from a grid, and scored once on test. Under a
per-user split, trending counts only the events up to each user's own last one. ALS uses our solver,
which reaches implicit's loss sooner.
"""

from functools import cache, cached_property
from itertools import product
from pathlib import Path

import numpy as np
from scipy import linalg, sparse, stats

import recsys as rs
from evaluation.datasets import events_file, record_each, study_arguments
from evaluation.speed.stages import default_split
from recsys.experiment.config import RunConfig

K, BLOCK, VALIDATION_USERS = 10, 500, 4_000
EASE_ITEMS, NEIGHBOURS = 8_000, 500


class Part:
    """A stage's events as matrices, and the users to score."""

    def __init__(self, history, truth):
        self.history, self.weights = history, history.to_csr()
        self.likes = self.weights.sign()
        self.popularity = np.maximum(np.asarray(self.likes.sum(axis=0)).ravel(), 1)
        self.seen = self.likes + (0 if history.disliked is None else self.ones(history.disliked))
        self.users = history.key_ids.locate(truth.key_ids)
        items = history.item_ids.locate(truth.item_ids)[truth.items]
        entries = truth.users[items >= 0], items[items >= 0]
        shape = len(truth), self.likes.shape[1]
        self.truth = sparse.csr_matrix((np.ones(len(entries[0])), entries), shape)
        self.relevant, self._trends = truth.lengths, {}
        self.timed = history.times is not None and np.ptp(history.times) > 0
        self.per_user = self.timed and truth.times.min() < history.times.max()

    def ones(self, lists, values=None):
        values = np.ones(len(lists.items)) if values is None else values
        entries = values.astype(np.float32), (lists.users, lists.items)
        return sparse.csr_matrix(entries, self.likes.shape)

    @cached_property
    def clock(self):
        """The share of the log that had passed at each event."""
        return stats.rankdata(self.history.times, "max") / len(self.history.times)

    def faded(self, half_life, now=1.0):
        weights = 0.5 ** (np.abs(now - self.clock) / half_life) * (self.clock <= now)
        return np.bincount(self.history.items, weights, self.likes.shape[1]).astype(np.float32)

    def trends(self, half_life):
        """A function from users to the faded counts that they may know of."""
        if not self.per_user:
            counts = self.faded(half_life)
            return lambda users: np.tile(counts, (len(users), 1))
        last = self.clock[self.history.offsets[1:] - 1]
        own = self._trends.setdefault(
            half_life, cache(lambda user: self.faded(half_life, last[user]))
        )
        return lambda users: np.array([own(user) for user in users.tolist()])

    def queries(self, recency):
        from_latest = np.repeat(self.history.lengths, self.history.lengths) - self.history.positions
        return self.ones(self.history, from_latest ** -float(recency))

    def ndcg(self, scores_of):
        discounts, total = 1 / np.log2(np.arange(K) + 2), 0.0
        for start in range(0, len(self.users), BLOCK):
            rows = slice(start, start + BLOCK)
            costs = -scores_of(self.users[rows])
            costs[self.seen[self.users[rows]].nonzero()] = np.inf
            top = np.argpartition(costs, K, axis=1)[:, :K]
            top = np.take_along_axis(top, np.take_along_axis(costs, top, 1).argsort(axis=1), 1)
            hits = self.truth[rows][np.arange(len(top))[:, None], top].toarray()
            ideal = np.cumsum(discounts)[np.minimum(self.relevant[rows], K) - 1]
            total += (hits @ discounts / ideal).sum()
        return total / len(self.users)


# A rival takes a part and its costly settings, and returns a function of its cheap ones.


def trending(part):
    return lambda half_life: part.trends(half_life)


def rp3beta(part, alpha, beta):
    to_users = sparse.diags(part.popularity**-alpha) @ part.likes.T.tocsr()
    to_items = sparse.diags(np.maximum(part.history.lengths, 1) ** -alpha) @ part.likes
    walks = (to_users @ to_items @ sparse.diags(part.popularity**-beta)).astype(np.float32).tocsr()
    walks.setdiag(0)
    for row in np.split(walks.data, walks.indptr[1:-1]):
        if len(row) > NEIGHBOURS:
            row[row < np.partition(row, -NEIGHBOURS)[-NEIGHBOURS]] = 0
    walks.eliminate_zeros()

    def scorer(recency=0, trend=0):
        queries, trends = part.queries(recency), trend and part.trends(0.03)

        def scores(users):
            boost = ((trends(users) + 0.03) / part.popularity) ** trend if trend else 1
            return (queries[users] @ walks).toarray() * boost + 1e-20 * part.popularity

        return scores

    return scorer


def ease(part, regularization, half_life=None):
    likes = part.likes
    if half_life:
        likes = part.ones(part.history, 0.5 ** ((1 - part.clock) / half_life))
    items = np.argsort(-np.asarray(likes.sum(axis=0)).ravel())[:EASE_ITEMS]
    gram = (likes[:, items].T @ likes[:, items]).toarray()
    gram[np.diag_indices(len(items))] += regularization
    weights = linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    weights = np.ascontiguousarray(weights / -weights.diagonal())

    def scorer(recency=0):
        queries = part.queries(recency)[:, items]

        def scores(users):
            found = np.full((len(users), likes.shape[1]), -np.inf, np.float32)
            found[:, items] = queries[users] @ weights
            return found

        return scores

    return scorer


def als(part, factors, alpha, ratio):
    model = rs.ALS(factors=factors, alpha=alpha, regularization=alpha * ratio).fit(part.history)
    return lambda: lambda users: model.users[users] @ model.items.T


def grids(part):
    """For each rival, its costly settings and its cheap ones."""
    recency = {"recency": (0, 0.5, 1)} if part.timed else {}
    trend = {"trend": (0, 0.5, 1)} if part.timed else {}
    fading = {"half_life": (None, 0.3, 0.1)} if part.timed and not part.per_user else {}
    found = {
        rp3beta: ({"alpha": (0.6, 0.3, 1.0), "beta": (0.3, 0.0, 0.15, 0.5)}, recency | trend),
        ease: ({"regularization": (300, 30, 100, 1_000)} | fading, recency),
        als: ({"ratio": (4, 1, 12), "alpha": (8, 2, 24), "factors": (64, 32, 128, 256)}, {}),
    }
    half_lives = {"half_life": (0.003, 0.01, 0.03, 0.1, 0.3)}
    return ({trending: ({}, half_lives)} if part.timed else {}) | found


def tuned(rival, part, costly, cheap):
    """Every cheap setting, and the costly ones an axis at a time until none improves."""
    tried = {}

    def best_cheap(settings):
        if (key := tuple(settings.values())) not in tried:
            scorer = rival(part, **settings)
            choices = [dict(zip(cheap, values, strict=True)) for values in product(*cheap.values())]
            scores = [part.ndcg(scorer(**choice)) for choice in choices]
            tried[key] = max(scores), choices[np.argmax(scores)]
        return tried[key]

    best, before = {name: values[0] for name, values in costly.items()}, None
    while best != before:
        before = best
        for name, values in costly.items():
            best = max((best | {name: v} for v in values), key=lambda found: best_cheap(found)[0])
    return best, best_cheap(best)[1]


def rival_ndcg(data: Path, name: str, seed: int) -> dict[str, float]:
    """Each rival's NDCG@10 on the default run's test users."""
    validation, test = default_split(RunConfig(events=events_file(data, name), seed=seed))
    first = Part(validation.history, validation.truth.sample(VALIDATION_USERS, 0))
    second = Part(test.history, test.truth)
    found = {}
    for rival, grid in grids(first).items():
        costly, cheap = tuned(rival, first, *grid)
        found[rival.__name__] = second.ndcg(rival(second, **costly)(**cheap))
    return found


if __name__ == "__main__":
    arguments = study_arguments(__doc__).parse_args()
    record_each(arguments, lambda name, seed: {"ndcg": rival_ndcg(arguments.data, name, seed)})
