"""A method's setting bound to a table of items, ready for one list or for millions."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from recsys.base.arrays import Doubles, Offsets
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.jit import Struct, kernel
from recsys.rerank.engine.greedy import fill_slates
from recsys.rerank.engine.objective import Objective, compiled_hooks
from recsys.rerank.engine.state import SWEPT_NUMBERS, Lists, Tables


@dataclass(frozen=True, eq=False)
class Plan:
    tables: Tables
    objective: Objective

    def choose(self, lists: Lists) -> Offsets:
        """(lists, k) entries; -1 fills up a short slate."""
        rows, k = len(lists.offsets) - 1, len(self.tables.discount)
        chosen = np.empty((rows, k), np.int64)
        longest = int(np.diff(lists.offsets).max(initial=0))
        task = partial(fill_slates, self.compiled_for(longest), lists, chosen)
        map_blocks(task, rows, len(lists.items) * (1 + k // 4))
        return chosen

    def plus(self, terms: Doubles | None) -> "Plan":
        """With more for each item, in units of gain."""
        if terms is None:
            return self
        extra = terms / len(self.tables.discount) if self.tables.averaged else terms
        extra = extra + self.tables.extra if len(self.tables.extra) else extra
        return replace(self, tables=self.tables._replace(extra=extra))

    def compiled_for(self, longest: int) -> Any:
        """For `fill_slates`, on lists of up to so many candidates."""
        large = longest * self.tables.vectors.shape[1] > SWEPT_NUMBERS
        return self.screened if large else self.compiled

    @cached_property
    def compiled(self) -> Any:
        """It serves any list. Screening is left out, as most runs would compile it for nothing."""
        return _bundle(self.tables, compiled_hooks(self.objective, *self._rules, screened=False))

    @cached_property
    def screened(self) -> Any:
        return _bundle(self.tables, compiled_hooks(self.objective, *self._rules, screened=True))

    @property
    def _rules(self) -> tuple[bool, bool]:
        limits = self.tables.limits
        arranged = len(limits.minimums) > 0 or limits.widest_spacing > 1
        return arranged or len(limits.groups) > 0, arranged


class CompiledPlan(Struct):
    fields = ("tables", "hooks")


@kernel
def _bundle(tables: Tables, bundled: Any) -> Any:
    return CompiledPlan(tables=tables, hooks=bundled.hooks)
