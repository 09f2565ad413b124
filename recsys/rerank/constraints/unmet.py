"""Every case in which a slate misses a rule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from recsys.base.arrays import Offsets
from recsys.base.notices import Notice
from recsys.data.items.catalogue import Catalogue
from recsys.data.lists import ItemLists
from recsys.rerank.constraints.pins import misplaced
from recsys.rerank.constraints.rules import Rules


class Unmet(NamedTuple):
    """The slates that miss one rule."""

    rule: str
    rows: Offsets
    problems: Sequence[str]


@dataclass(frozen=True)
class RulesMissed(Notice):
    examples: ClassVar[tuple[str, ...]] = ("example", "problem")

    rule: str
    count: int
    example: Any
    problem: str

    def __str__(self) -> str:
        return (
            f"Slates that miss a rule ({self.rule}): {self.count:,}. For {self.example!r}, "
            f"{self.problem}. --explain, or explain(), lists all."
        )


@dataclass(frozen=True)
class Unlabelled(Notice):
    counted: ClassVar[tuple[str, ...]] = ("items",)

    items: frozenset[Any]

    def __str__(self) -> str:
        return f"Candidates that no cap holds, as the items table lacks them: {len(self.items):,}."


def find_unmet(
    rules: Rules,
    slates: ItemLists,
    wanted: Offsets,
    pins: ItemLists | None,
    catalogue: Catalogue | None,
) -> Iterator[Unmet]:
    """`wanted` is the length that each slate would have without rules."""
    if len(rows := np.flatnonzero(slates.lengths < wanted)):
        caps = " and ".join(map(str, rules.caps))
        yield Unmet(caps, rows, ["caps left the slate short"] * len(rows))
    if pins is not None and len((missed := misplaced(pins, slates)).items):
        assert missed.times is not None
        ids = missed.item_ids.values.to_list()
        each = zip(missed.items.tolist(), missed.times.tolist(), strict=True)
        problems = [f"{ids[item]} is not at rank {rank}" for item, rank in each]
        yield Unmet("pinned items", missed.users.astype(np.int64), problems)
    for rule in (*rules.minimums, *rules.spacings):
        assert catalogue is not None
        if len(rows := rule.broken_in(slates, catalogue)):
            yield Unmet(str(rule), rows, [f"the slate cannot have {rule}"] * len(rows))
