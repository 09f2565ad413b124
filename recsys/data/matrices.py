"""ItemLists from dense arrays and sparse matrices."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recsys.base.arrays import Indices, Mask, offsets_of, plain
from recsys.base.errors import InputError
from recsys.base.kernels.vectors import as_floats
from recsys.base.notices import Remark, notify
from recsys.data.ids import Ids, as_series
from recsys.data.lists import ItemLists
from recsys.data.values import TINY, with_scores, with_weights

# implicit pads with the lowest float32, which is finite.
_PADDING_BELOW = -1e38
# From here on, float32 cannot tell whole numbers apart.
_COARSE_FROM = 2**24


class RowNumbers(Ids):
    """Users whom nobody named, and who are only taken to be 0, 1, 2..."""


def lists_from_arrays(
    items: ArrayLike,
    scores: ArrayLike | None,
    users: Any,
    ids: Any,
    distances: ArrayLike | None = None,
) -> ItemLists:
    if distances is not None:
        if scores is not None:
            raise InputError("give scores or distances, not both")
        scores = distances
    try:
        table = np.atleast_2d(np.asarray(items))
        values = None if scores is None else np.atleast_2d(as_floats(scores))
    except (TypeError, ValueError):
        raise InputError(
            "items and scores must be equally long rows, and scores numbers; "
            "pad short rows with the item -1, or use from_frame"
        ) from None
    if distances is not None and values is not None:
        values = -values
    if table.ndim != 2 or (values is not None and values.shape != table.shape):
        raise InputError(
            "items and scores must both have the shape (users, candidates), not "
            f"{table.shape} and {np.shape(scores)}"  # type: ignore[arg-type]
        )
    key_ids = RowNumbers.count(len(table)) if users is None else Ids.of(users, "user")
    if len(key_ids) != len(table):
        raise InputError(f"{len(key_ids):,} users were named for {len(table):,} rows")
    real = _without_padding(table, values)
    if distances is None and values is not None and _look_like_distances(values):
        notify(Remark("The scores rise along every row; if lower is better, pass distances=."))
    lengths = np.full(len(table), table.shape[1]) if real is None else real.sum(axis=1)
    entries = table.ravel() if real is None else table[real]
    if values is not None:
        values = values.ravel() if real is None else values[real]
    item_ids, indices = _number_items(entries, ids)
    lists = ItemLists(offsets_of(lengths), indices, None, key_ids, item_ids)
    if values is not None:
        lists = with_scores(lists, values)
        if values.dtype != np.float32 and _may_tie_falsely(values):
            lists = _with_false_ties_in_order(lists, values)
    return lists.distinct()


def lists_from_sparse(matrix: Any, users: Any, ids: Any) -> ItemLists:
    if not hasattr(matrix, "tocsr"):
        raise InputError(f"expected a SciPy sparse matrix, not {type(matrix).__name__}")
    if matrix.ndim != 2:
        raise InputError(f"the matrix must have the shape (users, items), not {matrix.shape}")
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        # The order within a history counts, and must not depend on how the matrix is stored.
        rows = rows.copy()
        rows.sum_duplicates()
    key_ids = Ids.count(rows.shape[0]) if users is None else Ids.of(users, "user")
    item_ids = Ids.count(rows.shape[1]) if ids is None else Ids.of(ids, "item")
    if (len(key_ids), len(item_ids)) != rows.shape:
        raise InputError(
            f"{len(key_ids):,} users and {len(item_ids):,} items were named for a matrix of "
            f"shape {rows.shape}"
        )
    offsets, items = plain(rows.indptr, np.int64), plain(rows.indices, np.int32)
    lists = with_weights(ItemLists(offsets, items, None, key_ids, item_ids), rows.data)
    return lists.split_by_liking(rows.data > 0)


def _look_like_distances(scores: NDArray[Any]) -> bool:
    """FAISS returns the nearest first. A few rows are enough to tell."""
    first = scores[:100]
    if first.shape[1] < 5:
        return False
    return bool((first[:, 1:] >= first[:, :-1]).all() and (first[:, -1] > first[:, 0]).all())


def _may_tie_falsely(scores: NDArray[Any]) -> bool:
    sizes = np.abs(scores)
    return bool(sizes.max(initial=0) >= _COARSE_FROM or ((sizes > 0) & (sizes < TINY)).any())


def _with_false_ties_in_order(lists: ItemLists, scores: NDArray[Any]) -> ItemLists:
    """Ties go to the earlier entry, so entries that only rounding made equal trade places."""
    assert lists.values is not None
    order = np.empty(len(scores), np.int64)
    order[lists.order_by(-lists.values)] = lists.order_by(-scores)
    return lists.reordered(order)


def _without_padding(items: NDArray[Any], scores: NDArray[Any] | None) -> Mask | None:
    """Which cells are real, or None if all are. Other negative items are ids, such as hashes."""
    real = None
    if items.dtype.kind not in "iu":
        text = Ids(as_series(items.ravel())).text
        real = (text != "-1").fill_null(False).to_numpy().reshape(items.shape)
    elif items.min(initial=0) < 0:
        real = items != -1
    if scores is not None and not scores.min(initial=0) >= _PADDING_BELOW:
        # Past the end of the catalogue, implicit follows its padding with item 0 at score 0.
        padded = np.logical_or.accumulate(np.isfinite(scores) & (scores < _PADDING_BELOW), axis=1)
        real = ~padded if real is None else real & ~padded
    return real


def _number_items(entries: NDArray[Any], ids: Any) -> tuple[Ids, Indices]:
    positions = entries.dtype.kind in "iu" and entries.min(initial=0) >= 0
    top = int(entries.max(initial=0)) if positions else 0
    if ids is not None:
        item_ids = Ids.of(ids, "item")
        if not positions or top >= len(item_ids):
            raise InputError(f"with ids given, items must be positions below {len(item_ids):,}")
        return item_ids, plain(entries, np.int32)
    if positions and top < len(entries):
        return Ids.count(top + 1), plain(entries, np.int32)
    return Ids.encode(as_series(entries))
