"""What was popular lately, as of the moment at which each user's list is made."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from recsys.base.arrays import Doubles, Floats, Indices, evenly, plain
from recsys.data.lists import ItemLists

_TICKS, _FEWEST_TICKS, _MOST_CELLS, _SAMPLE = 256, 16, 10_000_000, 200_000


@dataclass(frozen=True, eq=False)
class Timeline:
    """Time is told by the share of the log's events that have passed, so no unit is needed.

    The tables have a row for each moment at which lists are made, and a column for each item.
    """

    counts: "csr_matrix[np.float32]"
    """The events of each item in each tick, a stretch of time."""
    ages: Doubles
    """How long before each moment each tick ended; negative if it had not."""
    moments: Indices
    """Each user's."""
    _faded: dict[float, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, history: ItemLists, staggered: bool) -> Self:
        """Lists are made at the log's end or, if `staggered`, after their user's last event."""
        assert history.times is not None
        times, items = history.times, len(history.item_ids)
        wanted = int(np.clip(_MOST_CELLS // items, _FEWEST_TICKS, _TICKS)) if staggered else _TICKS
        sample = np.sort(times[evenly(len(times), _SAMPLE)])
        ends = np.unique(np.append(sample[evenly(len(sample), wanted)], [times.min(), times.max()]))
        ticks = np.searchsorted(ends, times)
        ones = np.ones(len(times), np.float32)
        counts = csr_matrix((ones, (ticks, history.items)), shape=(len(ends), items))
        clock = np.cumsum(np.bincount(ticks, minlength=len(ends))) / len(times)
        if not staggered:
            return cls(counts, (clock[-1] - clock)[None], np.zeros(len(history), np.int32))
        # The last tick that had ended by then, so that no later event is counted.
        last_times = times[np.maximum(history.offsets[1:] - 1, 0)]
        moments = np.searchsorted(ends, last_times, "right") - 1
        return cls(counts, clock[:, None] - clock, moments.astype(np.int32))

    def faded(self, half_life: float) -> Floats:
        """Each item's share of the events so far, when their weights halve every `half_life`."""
        if half_life not in self._faded:
            weights = np.where(self.ages < 0, 0, 0.5 ** (np.abs(self.ages) / half_life))
            table = np.ascontiguousarray(weights.astype(np.float32) @ self.counts)
            self._faded[half_life] = table / table.sum(axis=1, keepdims=True)
        return self._faded[half_life]

    def momentum(self, half_life: float) -> Floats:
        """Recent over all-time popularity. It is drawn toward ½ for an item with few events."""
        events = ((self.ages >= 0) @ self.counts.sum(axis=1)).astype(np.float32)
        events = np.asarray(events).reshape(-1, 1)
        return plain(
            (self.faded(half_life) * events + 1) / (self.faded(np.inf) * events + 2), np.float32
        )
