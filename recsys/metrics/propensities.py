"""How likely each item was to be noticed, for weighting hits by the inverse."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recsys.base.arrays import Doubles
from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats
from recsys.io.tables.columns import ITEM, Column
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source, read_table

_PROPENSITY = Column("propensity", "number", ("probability", "p"))


@dataclass(frozen=True, eq=False)
class Propensities:
    ids: Ids
    values: Doubles

    @classmethod
    def load(
        cls, source: Source, history: LogStats | ItemLists | None, options: ReadOptions
    ) -> Self:
        """From a table of `item` and `propensity`; or "popularity", for √(users / most users)."""
        if isinstance(source, str) and source == "popularity":
            if history is None:
                raise InputError("propensities from popularity need --events")
            counts = np.maximum(history.item_counts, 1)
            return cls(history.item_ids, np.sqrt(counts / counts.max()))
        table = read_table(source, (ITEM, _PROPENSITY), options)
        values = table.frame["propensity"].to_numpy().astype(np.float64)
        if not len(values) or not np.all((values > 0) & (values <= 1)):
            raise InputError(f"{table.name}: every propensity must be above 0 and at most 1")
        return cls(Ids.of(table.frame["item"], "item"), values)

    def of(self, items: Ids) -> Doubles:
        """An item that is not listed gets the lowest propensity."""
        return np.append(self.values, self.values.min())[self.ids.locate(items)]
