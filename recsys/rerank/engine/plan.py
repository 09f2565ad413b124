"""A method's setting bound to a table of items, ready for one list or for millions."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from recsys.base.arrays import Doubles, Offsets
from recsys.base.blocks import map_blocks
from recsys.base.jit import Struct, kernel
from recsys.rerank.engine.greedy import fill_slates
from recsys.rerank.engine.objective import Objective, compiled_hooks
from recsys.rerank.engine.state import Lists, Tables


@dataclass(frozen=True, eq=False)
class Plan:
    tables: Tables
    objective: Objective

    def choose(self, lists: Lists) -> Offsets:
        """(lists, k) entries; -1 fills up a short slate."""
        rows, k = len(lists.offsets) - 1, len(self.tables.discount)
        chosen = np.empty((rows, k), np.int64)
        task = partial(fill_slates, self.compiled, lists, chosen)
        map_blocks(task, rows, len(lists.items) * (1 + k // 4))
        return chosen

    def plus(self, terms: Doubles | None) -> "Plan":
        """With more for each item, in units of gain."""
        if terms is None:
            return self
        extra = terms / len(self.tables.discount) if self.tables.averaged else terms
        extra = extra + self.tables.extra if len(self.tables.extra) else extra
        return replace(self, tables=self.tables._replace(extra=extra))

    @cached_property
    def compiled(self) -> Any:
        limits = self.tables.limits
        arranged = len(limits.minimums) > 0 or limits.widest_spacing > 1
        return _bundle(self.tables, compiled_hooks(self.objective, arranged))


class CompiledPlan(Struct):
    fields = ("tables", "hooks")


@kernel
def _bundle(tables: Tables, hooks: Any) -> Any:
    return CompiledPlan(tables=tables, hooks=hooks)
