"""Minimums: every slate has some items with a label, near the top if need be."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from recsys.base.arrays import Offsets
from recsys.base.errors import InputError
from recsys.data.items.catalogue import Catalogue
from recsys.data.lists import ItemLists
from recsys.rerank.constraints.constraint import OneLabel, split_rule

MOST_MINIMUMS = 32
_EXAMPLE = "supplier=small:2 or, for the top 5 ranks, supplier=small:2@5"


@dataclass(frozen=True)
class Minimum(OneLabel):
    least: int
    within: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        column, label, amount = split_rule(text, "--at-least", _EXAMPLE)
        if not (found := re.fullmatch(r"([1-9]\d{0,8})(?:@([1-9]\d{0,8}))?", amount.strip())):
            raise InputError(f"--at-least is written as in {_EXAMPLE}, not {text!r}")
        return cls(column, label, int(found[1]), int(found[2]) if found[2] else None)

    def __str__(self) -> str:
        where = f" in the top {self.within}" if self.within else ""
        return f"at least {self.least} with {self.group}{where}"

    @property
    def key(self) -> str:
        """As the flag has it."""
        return f"{self.group}:{self.least}" + (f"@{self.within}" if self.within else "")

    def demand(self, k: int) -> tuple[float, int]:
        return self.least, min(self.within or k, k)

    def broken_in(self, slates: ItemLists, catalogue: Catalogue) -> Offsets:
        counted = self.members(catalogue, slates.item_ids)[slates.items]
        if self.within:
            counted &= slates.positions < self.within
        return np.flatnonzero(slates.count(counted) < self.least)
