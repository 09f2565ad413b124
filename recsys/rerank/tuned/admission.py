"""What one request may show: the policy and the pins of a batch, on a list of codes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from recsys.base.arrays import Doubles, Floats
from recsys.data.ids import Ids
from recsys.data.policy import ShowPolicy
from recsys.data.scoped import ScopedItems
from recsys.rerank.constraints.rules import Rules


@dataclass(slots=True)
class Pool:
    """One request's candidates."""

    ids: list[Any]
    """As the caller wrote them; None for a pinned item that was no candidate."""
    codes: list[int]
    scores: Floats
    """(1 + sources, candidates)"""

    def keep(self, positions: list[int]) -> None:
        self.ids, self.codes = ([own[at] for at in positions] for own in (self.ids, self.codes))
        self.scores = self.scores.take(positions, axis=1)

    def drop(self, codes: Collection[int]) -> None:
        self.keep([at for at, code in enumerate(self.codes) if code not in codes])

    def append(self, codes: list[int]) -> None:
        """At the lowest score, and with none from the other sources."""
        more = np.full((len(self.scores), len(codes)), np.nan, np.float32)
        more[0] = self.scores.item(self.scores[0].argmin()) if self.codes else 0
        self.ids, self.codes = self.ids + [None] * len(codes), self.codes + codes
        self.scores = np.concatenate((self.scores, more), axis=1)


class Admission:
    def __init__(self, policy: ShowPolicy, rules: Rules, ids: Ids) -> None:
        self.policy = rules.policy(policy)
        self._pins, self._blocks = (_Listed(own, ids) for own in (rules.pinned, rules.blocked))
        self._blocked = frozenset(code for code, _ in self._blocks.general)

    def admit(
        self, pool: Pool, had: Mapping[int, Any], hidden: list[int], user: str
    ) -> tuple[int, dict[int, int]]:
        """Leave in the pool what may be shown. Returns how many had been seen, and pins by rank.

        `hidden` is what this request blocks or has shown.
        """
        pins: dict[int, int] = {}
        present, seen = {*pool.codes}, 0
        if len(present) < len(pool.codes):
            firsts = dict(zip(pool.codes[::-1], range(len(pool.codes))[::-1], strict=True))
            pool.keep(sorted(firsts.values()))
        if not self.policy.allow_repeats and not present.isdisjoint(had):
            repeats = present.intersection(had)
            pool.drop(repeats)
            present, seen = present - repeats, len(repeats)
        if self._pins.listed:
            for code, rank in (*self._pins.general, *self._pins.own(user)):
                pins.pop(rank, None)
                pins[rank] = code
            if missing := [code for code in dict.fromkeys(pins.values()) if code not in present]:
                pool.append(missing)
                present.update(missing)
        if hidden or self._blocks.listed:
            hidden = hidden + [code for code, _ in self._blocks.own(user)]
            if blocked := present.intersection(hidden) | present & self._blocked:
                pool.drop(blocked)
        return seen, pins

    def freshness(
        self, pool: Pool, shown: list[int], times: Doubles, now: float, taken: Mapping[int, float]
    ) -> Floats:
        """The share of its gain that each candidate keeps after showings at these times.

        `taken` is when the user last had each item, which makes up for the showings before it.
        """
        positions = {code: at for at, code in enumerate(pool.codes)}
        kept, taken = (
            np.ones(len(positions), np.float32),
            taken if self.policy.allow_repeats else {},
        )
        shares = self.policy.recovery((now - times).clip(0).astype(np.int64))
        for code, time, share in zip(shown, times, shares, strict=True):
            if code in positions and taken.get(code, -np.inf) < time <= now:
                kept[positions[code]] *= np.float32(share)
        return kept


class _Listed:
    """Pins or blocks, as pairs of a code and a rank."""

    def __init__(self, listed: ScopedItems, ids: Ids) -> None:
        self._table, self.listed = listed, len(listed) > 0
        self._pairs = np.column_stack(listed.coded(ids))
        self.general: list[list[int]] = self._pairs[listed.for_everyone].tolist()

    def own(self, user: str) -> list[list[int]]:
        if len(self.general) == len(self._pairs):
            return []
        return self._pairs[self._table.rows_for_one(user, None)].tolist()  # type: ignore[no-any-return]
