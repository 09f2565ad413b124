"""What the terms and exposure shares come to, once they are fitted to a batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles
from recsys.data.ids import Ids


@dataclass(frozen=True, eq=False)
class ItemBonus:
    """It depends on all the lists, and so is stored with a tuned re-ranker."""

    ids: Ids = field(default_factory=lambda: Ids.count(0))
    values: Doubles = field(default_factory=lambda: np.zeros(1))
    """The weighted terms of each item. The last is for an item that is not listed."""
    prices: Mapping[str, float] = field(default_factory=dict)
    """What each exposure share adds to the gain of its group's items."""
    usual_value: float | None = None
    """The item value that counts as 1."""

    def of(self, ids: Ids) -> Doubles | None:
        return self.values[self.ids.locate(ids)] if self.values.any() else None

    def to_stored(self) -> tuple[dict[str, Any], dict[str, pl.DataFrame]]:
        items = pl.concat([self.ids.values, pl.Series([None], dtype=self.ids.values.dtype)])
        content = {"prices": dict(self.prices), "usual_value": self.usual_value}
        return content, {"bonus": pl.DataFrame({"item": items, "bonus": self.values})}

    @classmethod
    def from_stored(
        cls, content: Mapping[str, Any], tables: Mapping[str, pl.DataFrame]
    ) -> Self | None:
        if "bonus" not in tables and "prices" not in content:
            return None
        ids, values = Ids(tables["bonus"]["item"][:-1]), tables["bonus"]["bonus"].to_numpy()
        return cls(ids, values, content.get("prices", {}), content.get("usual_value"))
