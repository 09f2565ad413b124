"""Groups of users to report on separately."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recsys.base.arrays import Offsets
from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.data.items.catalogue import commonest_per
from recsys.io.tables.columns import REQUEST, USER, Column
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source, Table, read_table
from recsys.metrics.scoring import Reference

BUILT_IN_SEGMENTS = ("breadth", "activity")
_UNKNOWN, _MOST_SEGMENTS = "unknown", 500


def segment_users(
    by: str, reference: Reference, users: Source | None = None, options: ReadOptions | None = None
) -> dict[str, Offsets]:
    """The reference's users in thirds by `breadth` or `activity`, or by a column of `users`.

    That table may name requests instead, to compare pages or kinds of query.
    """
    if by in BUILT_IN_SEGMENTS:
        if reference.history is None or (by == "breadth" and reference.space is None):
            raise InputError(
                f"segments by {by} need --events{' and --embeddings' * (by == 'breadth')}"
            )
        breadth = by == "breadth"
        return thirds(by, reference.history_density if breadth else reference.own_history.lengths)
    requests = reference.requests
    table = read_segments(by, users, options)
    key = "user" if requests is None and "user" in table.frame else table.key
    # A user with several rows, as in a log of orders, gets their commonest value.
    pairs = pl.DataFrame({key: table.frame[key], "segment": table.frame[by]})
    frame = commonest_per(key, pairs.drop_nulls())
    known = Ids(frame[key])
    if requests is None or key == "request" or not len(requests.user_ids):
        rows = known.locate(reference.users)
    else:
        rows = np.append(known.locate(requests.user_ids), np.int32(-1))[requests.users]
    if (rows < 0).all():
        raise InputError(f"no {key} of {table.name} is among those scored")
    names, codes = Ids.encode(frame["segment"].extend_constant(_UNKNOWN, 1).gather(rows))
    if len(names) > _MOST_SEGMENTS:
        raise InputError(
            f"{by!r} has {len(names):,} values; the limit is {_MOST_SEGMENTS} segments"
        )
    return {
        name: np.flatnonzero(codes == at)
        for at, name in sorted(enumerate(names.values), key=lambda pair: pair[1])
    }


def read_segments(by: str, users: Source | None, options: ReadOptions | None) -> Table:
    if users is None:
        raise InputError(
            f"segments by {by!r} need a table with that column: give --users, or segment by "
            + " or ".join(BUILT_IN_SEGMENTS)
        )
    return read_table(users, (REQUEST.if_there(), USER, Column(by, "text")), options)


def thirds(by: str, values: NDArray[Any]) -> dict[str, Offsets]:
    """By the histories' densities or lengths. Equal values stay together; an empty third goes."""
    names = ("narrow", "middling", "broad") if by == "breadth" else ("light", "regular", "heavy")
    values = -values if by == "breadth" else values.astype(float)
    known = ~np.isnan(values)
    edges = np.quantile(values[known], [1 / 3, 2 / 3]) if known.any() else np.empty(0)
    third = np.where(known, np.searchsorted(edges, values), 3)
    groups = {name: np.flatnonzero(third == at) for at, name in enumerate((*names, _UNKNOWN))}
    return {name: members for name, members in groups.items() if len(members)}
