"""What a constraint on one slate is, and how constraints become the engine's tables."""

import difflib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recsys.base.arrays import Mask, Offsets, plain
from recsys.base.errors import InputError
from recsys.base.limits import MAX_K
from recsys.data.ids import Ids
from recsys.data.items.catalogue import Catalogue
from recsys.data.lists import ItemLists, group_rows
from recsys.rerank.engine.state import NO_LIMITS, Limits


class GroupLimit(NamedTuple):
    """What holds for the items of each label."""

    most: int = MAX_K
    apart: int = 1

    def room(self, ranks: int) -> int:
        """How many of them fit into so many ranks."""
        return min(self.most, -(-ranks // self.apart))


@dataclass(frozen=True)
class Constraint(ABC):
    """A rule on the labels in one column of the items. Its text says it in plain words."""

    column: str

    @abstractmethod
    def __str__(self) -> str: ...

    def broken_in(self, slates: ItemLists, catalogue: Catalogue) -> Offsets:
        """The rows of the slates that do not keep it."""
        return np.empty(0, np.int64)


@dataclass(frozen=True)
class EachLabel(Constraint):
    """It limits the items of every label."""

    @property
    @abstractmethod
    def limit(self) -> GroupLimit: ...


@dataclass(frozen=True)
class OneLabel(Constraint):
    """It asks for items with one label."""

    label: str

    @abstractmethod
    def demand(self, k: int) -> tuple[float, int]:
        """How many of them a slate of k needs, on average, and within how many ranks."""

    @property
    def group(self) -> str:
        return f"{self.column}={self.label}"

    def members(self, catalogue: Catalogue, ids: Ids) -> Mask:
        """Which of these items have the label."""
        labels, has = catalogue.labels(self.column), np.zeros(len(catalogue.ids) + 1, np.bool_)
        has[labels.users[labels.items == labels.item_ids.index.get(self.label, -1)]] = True
        return has[catalogue.ids.locate(ids)]

    def check_label(self, catalogue: Catalogue) -> None:
        if self.label not in (known := catalogue.labels(self.column).item_ids.index):
            close = difflib.get_close_matches(self.label, known, n=3) or list(known)[:3]
            raise InputError(
                f"no item has the label {self.label!r} in the column {self.column!r}; "
                f"some of its labels are {close}"
            )


def split_rule(text: str, flag: str, example: str) -> tuple[str, str, str]:
    """The three parts of COLUMN=LABEL:AMOUNT."""
    column, _, rest = text.partition("=")
    label, _, amount = rest.rpartition(":")
    if not (column and label.strip()):
        raise InputError(f"{flag} is written as in {example}, not {text!r}")
    return column, label.strip(), amount


def limits_for(
    each: Sequence[EachLabel], minimums: Sequence[OneLabel], catalogue: Catalogue, ids: Ids, k: int
) -> Limits:
    """The engine's tables for these items."""
    limits = NO_LIMITS
    if each:
        owners, groups, rows = [], [], list[tuple[int, int, int]]()
        for column in dict.fromkeys(rule.column for rule in each):
            own = [rule.limit for rule in each if rule.column == column]
            limit = GroupLimit(min(one.most for one in own), min(k, max(one.apart for one in own)))
            labels = catalogue.labels(column).for_keys(ids)
            owners.append(labels.users)
            groups.append(labels.items + len(rows))
            rows += [(min(limit.most, k), limit.room(k), limit.apart)] * len(labels.item_ids)
        owner, group = np.concatenate(owners), np.concatenate(groups)
        (offsets, order), group_bits = group_rows(owner, len(ids)), np.zeros(len(ids), np.uint32)
        np.bitwise_or.at(group_bits, owner, np.uint32(1) << (group % 32).astype(np.uint32))
        limits = limits._replace(
            group_offsets=offsets,
            groups=plain(group[order], np.int32),
            group_bits=group_bits,
            widest_spacing=max((apart for _, _, apart in rows), default=1),
            of_groups=np.array(rows, np.int32).reshape(-1, 3),
        )
    if minimums:
        bits = np.zeros(len(ids), np.uint32)
        for bit, rule in enumerate(minimums):
            bits[rule.members(catalogue, ids)] |= 1 << bit
        demands = np.array([rule.demand(k) for rule in minimums], np.int32)
        limits = limits._replace(counts_for=bits, minimums=demands)
    return limits
