"""The base of a user's own re-ranker, written in plain NumPy for one list at a time."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from recsys.base.arrays import Floats, Indices
from recsys.base.errors import InputError
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.method import Method
from recsys.rerank.methods.mmr import MMR
from recsys.rerank.terms.bonus import ItemBonus
from recsys.rerank.terms.fitting import Chooser

_TOP_K = MMR(diversity=0, scale="raw")


class Reranker(Method):
    """Subclass it, add fields, and write `order`. Rules, terms, the gain and tuning come free."""

    @abstractmethod
    def order(self, vectors: Floats, gain: Floats, k: int) -> ArrayLike:
        """The positions of k of the candidates, best first.

        Candidates come by falling gain, which is scaled to [0, 1] unless it is learned, and has
        the item terms added. `vectors` are unit rows, or zeros for an item that has none. k is at
        most their number. Add any of these parameters to be given them too:

        ids: the candidates' item ids.
        items: for each name in `columns()`, the candidates' cells of that column of the items.
        shown: the vectors of the items on earlier pages.
        """

    def chooser(self, batch: PreparedBatch, bonus: ItemBonus | None) -> Chooser:
        """Each list's gains are dealt out anew in its order, and the top k meets the rules."""
        lists, gains = batch.candidates, self._gains(batch, bonus)
        by_gain, rules = lists.order_by(-gains), batch.rules
        # Under these rules any candidate may be needed, so the whole order is asked for.
        whole = rules is not None and bool(rules.label_columns)
        more, preference = self._further_arguments(batch), np.empty_like(gains)
        for row, (start, stop) in enumerate(pairwise(lists.offsets.tolist())):
            if not (n := stop - start):
                continue
            entries, k = by_gain[start:stop], n if whole else min(batch.k, n)
            items, gain = lists.items.take(entries), gains.take(entries)
            further = {name: give(row, items) for name, give in more.items()}
            order = np.asarray(self.order(_vectors(batch, items), gain.copy(), k, **further))
            valid = order.dtype.kind in "iu" and order.shape == (k,)
            if not valid or len({at for at in order.tolist() if 0 <= at < n}) < k:
                raise InputError(
                    f"{type(self).__name__}.order must return {k} distinct positions below "
                    f"{n}; for {lists.key_ids[row]!r} it gave {order.tolist()}"
                )
            rest = np.ones(n, np.bool_)
            rest[order] = False
            # The slope keeps equal gains in that order too.
            gain -= np.arange(n, dtype=np.float32) * (0.01 * max(1, abs(gain[0])) / n)
            preference[entries.take(order)], preference[entries[rest]] = gain[:k], gain[k:]
        plan = _TOP_K.plan(batch, None)
        ranked = batch.for_engine(*_TOP_K.same_for_all())._replace(gains=preference)
        return lambda prices: plan.plus(prices).choose(ranked)

    def _gains(self, batch: PreparedBatch, bonus: ItemBonus | None) -> Floats:
        lists, gains = batch.candidates, batch.gains
        if batch.learned is None and len(gains):
            filled = lists.lengths > 0
            low, high = (
                np.repeat(end.reduceat(gains, lists.offsets[:-1][filled]), lists.lengths[filled])
                for end in (np.minimum, np.maximum)
            )
            gains = (gains - low) / np.where(high > low, high - low, np.float32(1))
        if bonus is None or self.diversity == 1:
            return gains
        terms = np.zeros(len(gains))
        if (of_items := bonus.of(lists.item_ids)) is not None:
            terms += of_items[lists.items]
        if (of_hits := self.hit_values(batch, bonus)) is not None:
            terms += of_hits[lists.items] * (batch.chances if len(batch.chances) else gains)
        return np.asarray(gains + terms / (1 - self.diversity), np.float32)

    def _further_arguments(self, batch: PreparedBatch) -> dict[str, Callable[[int, Indices], Any]]:
        """For each parameter that `order` has, its value for a list's row and items."""
        wanted, ids = inspect.signature(self.order).parameters, batch.candidates.item_ids
        found: dict[str, Callable[[int, Indices], Any]] = {}
        if "ids" in wanted:
            named = ids.values.to_numpy()
            found["ids"] = lambda _, items: named[items]
        if "items" in wanted:
            table = batch.catalogue
            cells = {name: _cells(table.column(name, ids)) for name in self.columns() if table}
            found["items"] = lambda _, items: {name: own[items] for name, own in cells.items()}
        if "shown" in wanted:
            pages = batch.pages or batch.candidates.head(0)
            found["shown"] = lambda row, _: _vectors(
                batch, pages.items[pages.offsets[row] : pages.offsets[row + 1]]
            )
        return found


def _vectors(batch: PreparedBatch, items: Indices) -> Floats:
    vectors = batch.space.vectors.take(rows := batch.rows.take(items), axis=0)
    vectors[rows < 0] = 0
    return vectors


def _cells(column: pl.Series) -> NDArray[Any]:
    """Floats if every cell is a number or empty, and otherwise text."""
    numbers = column.cast(pl.Float64, strict=False)
    return (numbers if numbers.null_count() == column.null_count() else column).to_numpy()
