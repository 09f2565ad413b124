"""pyversity's strategies, on the scores as they are and scaled to [0, 1] for each user.

Sweeping with pyversity itself would take hours, so the curves come from our kernels, set to its
objectives. The setting at the floor is run in pyversity too, to check that the slates are the same.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyversity

import recsys as rs
from recsys.base.arrays import offsets_of
from recsys.experiment.pipeline.stage import Stage


@dataclass(frozen=True)
class Strategy:
    method: type
    scale: str
    least: float = 0.0
    """The lowest `diversity` that pyversity can be given."""

    @property
    def name(self) -> str:
        return f"{self.method.__name__.lower()}-{self.scale}"

    def run(self, stage: Stage, diversity: float) -> rs.ItemLists:
        batch, arguments = stage.batch, {"diversity": diversity}
        if self.method is rs.DPP:
            arguments = {"diversity": 0.5, "scale": 2 * (1 - diversity) / diversity}
        lists, picks = batch.candidates, []
        for start, stop in zip(lists.offsets[:-1], lists.offsets[1:], strict=True):
            gains = batch.gains[start:stop]
            if self.scale == "range":
                gains = (gains - gains.min()) / (np.ptp(gains) or 1)
            vectors = batch.space.vectors[batch.rows[lists.items[start:stop]]]
            strategy = self.method.__name__.lower()
            found = pyversity.diversify(vectors, gains, batch.k, strategy, **arguments)
            picks.append(start + found.indices)
        return lists.gather(np.concatenate(picks), offsets_of(list(map(len, picks))))


STRATEGIES = [
    *(Strategy(method, scale) for method in (rs.MMR, rs.MSD) for scale in ("raw", "range")),
    # Its own `scale` reaches weaker weights than its `diversity`, until exp() overflows float32.
    Strategy(rs.DPP, "zscore", least=0.18),
    Strategy(rs.SSD, "zscore"),
    Strategy(rs.Cover, "raw"),
]


def in_search_range(stage: Stage, factor: float) -> Stage:
    """All gains times one factor, which only moves a raw-score strategy's useful weights."""
    return replace(stage, batch=replace(stage.batch, learned=stage.batch.gains * factor))
