"""Reading candidates and slates: lists that run from best to worst."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Mask, Offsets
from recsys.base.errors import InputError
from recsys.base.notices import Notice, notify
from recsys.data.lists import ItemLists
from recsys.data.values import with_scores
from recsys.io.loading.grouping import lists_by_key
from recsys.io.tables.columns import (
    DISTANCE,
    ITEM,
    RANK,
    REQUEST,
    SCORE,
    SYSTEM,
    TIMESTAMP,
    USER,
)
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source, Table, read_table

RANKED_COLUMNS = (
    *(REQUEST, USER, ITEM, SCORE.optional(), DISTANCE, RANK.optional()),
    TIMESTAMP.if_there(),
)


@dataclass(frozen=True)
class RepeatedRows(Notice):
    table: str
    key: str
    count: int

    def __str__(self) -> str:
        return (
            f"{self.table}: {self.count:,} rows repeat a {self.key}'s item; "
            "the best placed is kept."
        )


def load_ranked(source: ItemLists | Source, options: ReadOptions) -> ItemLists:
    """Slates, in the order of `rank`, else of `score`, else of the rows."""
    if isinstance(source, ItemLists):
        return source
    return rank_table(read_table(source, RANKED_COLUMNS, options))


def load_candidates(source: ItemLists | Source, options: ReadOptions) -> ItemLists:
    """Lists to re-rank. Re-rankers go by the scores, so any ranks must agree with them."""
    if isinstance(source, ItemLists):
        return source
    return candidates_of(read_table(source, RANKED_COLUMNS, options))


def load_systems(paths: Sequence[str], options: ReadOptions) -> dict[str, ItemLists]:
    """Slates by name: a file's stem or, where it holds several systems, their own names."""
    systems: dict[str, ItemLists] = {}
    for path in paths:
        table = read_table(path, (*RANKED_COLUMNS, SYSTEM.optional()), options)
        parts = {system_name(path): table.frame}
        if "system" in table.frame and table.frame["system"].n_unique() > 1:
            groups = table.frame.partition_by("system", as_dict=True)
            parts = {str(system): frame for (system,), frame in groups.items()}
        for name, frame in parts.items():
            systems[f"{path}:{name}" if name in systems else name] = rank_table(
                replace(table, frame=frame)
            )
    return systems


def system_name(path: str) -> str:
    return Path(path.removesuffix(".gz")).stem


def check_filled(table: Table) -> None:
    for name in (table.key, "item", "rank"):
        if name in table.frame and (empty := table.frame[name].null_count()):
            raise InputError(
                f"{table.name}: {empty:,} rows have no {table.headers[name]!r}; "
                "fill those cells, or delete the rows"
            )


def candidates_of(table: Table) -> ItemLists:
    """`rank_table`, for lists that will be re-ranked."""
    lists = _ranked(table)
    if "rank" in table.frame and lists.values is not None:
        _refuse_rising_scores(table, lists, _steps(lists.values, lists.offsets, np.greater))
    return lists


def rank_table(table: Table) -> ItemLists:
    """A re-ranked slate keeps its model's scores, so these may stray from the ranks."""
    lists = _ranked(table)
    if "rank" in table.frame and lists.values is not None:
        rising = _steps(lists.values, lists.offsets, np.greater)
        falling = _steps(lists.values, lists.offsets, np.less)
        if not falling.any() and (rising[1:] & rising[:-1]).any():
            _refuse_rising_scores(table, lists, rising)
    return lists


def _ranked(table: Table) -> ItemLists:
    check_filled(table)
    frame = table.frame
    lists, rows = lists_by_key(table)
    # What orders the entries, most telling first, and whether it is best when high.
    keys: list[tuple[NDArray[Any], bool]] = []
    if "rank" in frame:
        keys.append((frame["rank"].to_numpy()[rows], False))
    if "score" in frame or "distance" in frame:
        scores = (frame["score"] if "score" in frame else -frame["distance"]).to_numpy()[rows]
        lists = with_scores(lists, scores)
        keys.append((scores, True))
    if table.trec:
        # trec_eval breaks ties by the documents' names, from last to first.
        keys.append((lists.item_ids.text.rank().to_numpy().astype(np.int64)[lists.items], True))
    others = {
        column.name: column.cast(float).to_numpy()[rows]
        for column in frame
        if column.name.startswith("score_")
    }
    del rows
    lists = _sorted(
        replace(lists, columns={name: _finite(of) for name, of in others.items()}), keys
    )
    distinct = lists.distinct()
    if repeats := len(frame) - len(distinct.items):
        notify(RepeatedRows(table.name, table.key, repeats))
    return distinct


def _finite(scores: NDArray[Any]) -> NDArray[np.float32]:
    return np.where(np.abs(scores) < np.finfo(np.float32).max, scores, np.nan).astype(np.float32)


def _sorted(lists: ItemLists, keys: list[tuple[NDArray[Any], bool]]) -> ItemLists:
    """Most files are in order already, and few have ties for a second key to break."""
    if not keys:
        return lists
    (first, descending), order = keys[0], None
    if _steps(first, lists.offsets, np.greater if descending else np.less).any():
        order = lists.order_by(-first if descending else first)
    if keys[1:] and _steps(first if order is None else first[order], lists.offsets, np.equal).any():
        order = np.arange(len(first))
        for key, descending in reversed(keys):
            order = order[lists.order_by(-key[order] if descending else key[order])]
    return lists if order is None else lists.reordered(order)


def _steps(values: NDArray[Any], offsets: Offsets, compare: np.ufunc) -> Mask:
    """Which entries compare so with the one before them in their list."""
    steps = np.zeros(len(values) + 1, np.bool_)
    compare(values[1:], values[:-1], out=steps[1:-1])
    steps[offsets] = False
    return steps[:-1]


def _refuse_rising_scores(table: Table, lists: ItemLists, rising: Mask) -> None:
    if rising.any():
        entry, role = int(rising.argmax()), "score" if "score" in table.frame else "distance"
        above, below = (lists.item_ids[item] for item in lists.items[entry - 1 : entry + 1])
        rank, score = table.headers["rank"], table.headers[role]
        lower = f"; if lower is better, give --distance-column {table.flag_value(role)}"
        raise InputError(
            f"{table.name}: {rank!r} puts {above!r} before {below!r} for the {table.key} "
            f"{lists.key_ids[lists.users[entry]]!r}, and {score!r} puts it after. Go by the ranks "
            f"with --{role}-column none, or by {score!r} with --rank-column none"
            + lower
            * (role == "score")
        )
