"""Who asked for each list, and when, where lists are keyed by request and not by user."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recsys.base.arrays import Indices
from recsys.data.ids import Ids

ANY_TIME = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class Requests:
    user_ids: Ids
    users: Indices
    """Each list's index into `user_ids`, or -1 for a request with no user."""
    times: NDArray[np.int64] | None = None
    """When each list was asked for, in microseconds since 1970; `ANY_TIME` if that is unknown."""

    @classmethod
    def joined(cls, parts: Sequence["Requests"]) -> Self:
        """End to end."""
        column = joined_ids([part.user_column() for part in parts])
        users = np.full(len(column), -1, np.int32)
        user_ids, users[column.is_not_null().to_numpy()] = Ids.encode(column.drop_nulls())
        if all(part.times is None for part in parts):
            return cls(user_ids, users)
        times = [np.full(len(at.users), ANY_TIME) if at.times is None else at.times for at in parts]
        return cls(user_ids, users, np.concatenate(times))

    def take(self, rows: NDArray[np.integer[Any]]) -> Self:
        """The row -1 gives a request with no user."""
        times = None if self.times is None else np.append(self.times, ANY_TIME)[rows]
        return replace(self, users=np.append(self.users, np.int32(-1))[rows], times=times)

    def user_column(self) -> pl.Series:
        """Each list's user, or null."""
        return self.user_ids.values.gather(pl.Series(self.users).replace(-1, None))

    def clusters(self) -> Indices:
        """A number for each list, from 0, that one user's requests share and no others do."""
        alone = len(self.user_ids) + np.arange(len(self.users))
        numbers = np.unique(np.where(self.users < 0, alone, self.users), return_inverse=True)[1]
        return numbers.astype(np.int32)


def joined_ids(columns: Sequence[pl.Series]) -> pl.Series:
    """Ids end to end; as text, if their types differ. A column with no id has no say."""
    types = {column.dtype for column in columns if column.count()} or {columns[0].dtype}
    if len(types) > 1:
        return pl.concat([Ids(column).text for column in columns], rechunk=True)
    return pl.concat([column.cast(*types) for column in columns], rechunk=True)
