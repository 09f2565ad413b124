"""What a run read and decided, kept so that it can be finished again for another trial."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from recsys.experiment.choosing.packing import pack, unpack
from recsys.experiment.tuning.search import Tuning
from recsys.experiment.tuning.study import Trial

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Record:
    keeps: bool = False
    """A run that writes no folder has no use for a record."""
    trial: int | None = None
    """The trial that the user chose in place of the tuner's."""
    steps: dict[str, Any] = field(default_factory=dict)
    tables: list[bytes] = field(default_factory=list)

    def once(self, step: str, compute: Callable[[], Value]) -> Value:
        """What the step gave in the recorded run; or else compute it, and record it compressed."""
        if step in self.steps:
            return cast(Value, unpack(self.steps[step], self.tables))
        value = compute()
        if self.keeps:
            self.steps[step] = pack(value, self.tables)
        return value

    def chosen(self, tuning: Tuning) -> Trial | None:
        return tuning.best() if self.trial is None else tuning.trials[self.trial]

    def shown(self, tuning: Tuning, method: str) -> Trial | None:
        """The method's row of the table: its best trial or, if none qualifies, its nearest."""
        if (chosen := self.chosen(tuning)) and chosen.method == method:
            return chosen
        tried = any(trial.method == method for trial in tuning.trials)
        return (tuning.best(method) or tuning.nearest(method)) if tried else None
