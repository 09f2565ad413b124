"""One list of candidates for each user, out of several sources."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from recsys.base.arrays import Floats, Mask, offsets_of
from recsys.candidates.source import Scorer, Users
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats

_LEAST_SHARE, _LEAST_CHOICE = 0.35, 100


@dataclass(frozen=True, eq=False)
class Pool:
    scorers: Mapping[str, Scorer]
    weights: Mapping[str, float]
    """The sources to draw from, the base first. Each gives candidates in proportion."""
    size: int
    k: int
    slates: defaultdict[str, list[ItemLists]] = field(default_factory=lambda: defaultdict(list))
    """Each source's own top k, for each block of users that several were gathered for."""

    def gathered(self, users: Users) -> ItemLists:
        """The base's top k, then each source's best in turn. Only a lone source's have scores."""
        if len(self.weights) == 1:
            return filled(self.scorers[self.base].top(users, self.size), users, self.size)
        # Two sources go the whole depth, since one may know few items.
        second = sorted(self.weights.values())[-2]
        rows, turns = [], []
        for name, weight in self.weights.items():
            depth = max(self.k, int(np.ceil(self.size * min(1, weight / second))))
            best = self.scorers[name].top(users, depth)
            self.slates[name].append(filled(best.head(self.k), users, self.k))
            turns.append(np.arange(1, depth + 1) / weight)
            if name == self.base:
                best, turns[0][: self.k] = filled(best, users, self.k), 0
            rows.append(np.full((len(best), depth), -1, np.int32))
            rows[-1][np.arange(depth) < best.lengths[:, None]] = best.items
        items = np.hstack(rows).take(np.argsort(np.concatenate(turns), kind="stable"), axis=1)
        offsets = offsets_of(np.count_nonzero(items >= 0, axis=1))
        pooled = ItemLists(offsets, items[items >= 0], None, best.key_ids, best.item_ids)
        return filled(pooled.distinct().head(self.size), users, self.size)

    def scored(self, users: Users, lists: ItemLists) -> ItemLists:
        """With the base's scores as values, and in their order."""
        if lists.values is not None:
            return lists
        lists = self.with_columns(users, lists)
        return self._by_base(users, lists, lists.columns.get(f"score_{self.base}"))

    def topped_up(self, users: Users, lists: ItemLists, members: Mask, count: int) -> ItemLists:
        """With `count` of the `members` or more: the base's best among their most popular."""
        stats = LogStats.of(users.training.history)
        stats = replace(stats, item_counts=(stats.item_counts + 1) * members)
        choice = stats.most_popular(users.hidden, max(_LEAST_CHOICE, 4 * count))
        return replace(lists, values=None).extended(self._by_base(users, choice).head(count))

    def with_columns(self, users: Users, lists: ItemLists) -> ItemLists:
        """Each source's score for every candidate, if there are several sources."""
        names = self.weights if len(self.weights) > 1 else ()
        columns = {f"score_{name}": self.scorers[name].score(users, lists) for name in names}
        return replace(lists, columns=columns)

    @property
    def base(self) -> str:
        return next(iter(self.weights))

    def _by_base(self, users: Users, lists: ItemLists, scores: Floats | None = None) -> ItemLists:
        scores = self.scorers[self.base].score(users, lists) if scores is None else scores
        values = _completed(lists, scores)
        return replace(lists, values=values).reordered(lists.order_by(-values))


def pool_weights(ndcg: Mapping[str, float], most: int | None) -> dict[str, float]:
    """The `most` best sources or, by default, those that are not far behind the second best."""
    ranked = sorted(ndcg, key=lambda name: -ndcg[name])
    bar = _LEAST_SHARE * ndcg[ranked[:2][-1]]
    chosen = ranked[:most] if most else [name for name in ranked if ndcg[name] >= bar]
    return {name: max(ndcg[name] / (ndcg[ranked[0]] or 1), 0.1) ** 2 for name in chosen}


def filled(lists: ItemLists, users: Users, n: int) -> ItemLists:
    """Lists of under n items go on with the most popular ones, scored below the rest."""
    short = np.flatnonzero(lists.lengths < n)
    if not len(short):
        return lists
    passed = users.hidden.take(short).extended(lists.take(short))
    popular = LogStats.of(users.training.history).most_popular(passed, n)
    popular = replace(popular, values=np.zeros(len(popular.items), np.float32)).for_keys(
        lists.key_ids
    )
    longer = lists.extended(popular.where(popular.positions < n - lists.lengths[popular.users]))
    return (
        longer
        if longer.values is None
        else replace(longer, values=_completed(longer, longer.values))
    )


def _completed(lists: ItemLists, scores: Floats) -> Floats:
    """Entries that have no score get ones just below their list's others, in their order."""
    scores = np.nan_to_num(scores, nan=0)
    lacking = np.flatnonzero(scores == 0)
    if len(lacking):
        padded, starts = np.append(scores, np.float32(0)), lists.offsets[:-1]
        lowest, widest = (
            np.minimum.reduceat(padded, starts),
            np.maximum.reduceat(abs(padded), starts),
        )
        steps = np.where(widest, widest, 1) * np.float32(1e-5)
        users = lists.users[lacking]
        scores[lacking] = lowest[users] - steps[users] * (lacking - lists.offsets[users] + 1)
    return scores
