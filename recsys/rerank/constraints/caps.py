"""Caps: at most so many items of one brand or category in a slate."""

from dataclasses import dataclass

from recsys.rerank.constraints.constraint import EachLabel, GroupLimit


@dataclass(frozen=True)
class Cap(EachLabel):
    """It is never broken: the slate is left short instead."""

    most: int

    def __str__(self) -> str:
        return f"at most {self.most} per {self.column}"

    @property
    def limit(self) -> GroupLimit:
        return GroupLimit(most=self.most)
