"""One list before and after, by title, with why each item came in or went out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from recsys.base.arrays import Floats
from recsys.base.errors import InputError

STEPS = ("base", "rules", "gain", "tuned")
"""The systems from today's ranking to the diversified one. A run may lack any but base."""
LATEST_LIKES = 10
_LONGEST_TITLE, _MOST_LABELS = 200, 3
# An item is put down to its value if that is this many times the mean of the list that it joins.
_VALUABLE = 1.5
# Below this cosine, nobody would call two items alike.
_ALIKE = 0.6


class Item(NamedTuple):
    title: str
    categories: Sequence[str]
    vector: Floats
    """Of unit length, or zeros."""
    value: float = 0


def tell(
    lists: Mapping[str, Sequence[str]], describe: Callable[[list[str]], Iterable[Item]]
) -> dict[str, Any]:
    """`lists` hold item ids as text: the `STEPS`, and those that are known of `history` (oldest
    first), `liked` (held out), `pool` (in today's order) and `delivered`."""
    steps = {name: lists[name] for name in STEPS if name in lists}
    latest, delivered = lists.get("history", [])[::-1][:LATEST_LIKES], lists.get("delivered", [])
    ids = sorted({*latest, *delivered}.union(*steps.values()))
    moves = _Moves(steps, dict(zip(ids, describe(ids), strict=True)))
    before, after = steps["base"], list(steps.values())[-1]
    ranks = {item: rank for rank, item in enumerate(lists.get("pool", before), 1)}

    def slot(item: str, other: Sequence[str], why: Callable[[str], str]) -> dict[str, Any]:
        return {
            "item": item,
            "title": moves.title(item),
            "categories": list(moves.items[item].categories),
            "original_rank": ranks.get(item),
            "kept": item in other,
            "hit": item in lists.get("liked", ()),
            "why": None if item in other else why(item),
        }

    return {
        "tested": "liked" in lists,
        "history": list(map(moves.title, latest)),
        "before": [slot(item, after, moves.why_out) for item in before],
        "after": [slot(item, before, moves.why_in) for item in after],
        "delivered": list(map(moves.title, delivered)),
    }


def steps_of(summary: Mapping[str, Any]) -> list[str]:
    """The run's `STEPS`. The last is what the report calls "after"."""
    return ["base", *summary["steps"]]


def outcome(summary: Mapping[str, Any]) -> dict[str, str]:
    return {"after_is": steps_of(summary)[-1], "delivers": summary["verdict"]["delivers"]}


def unknown_list(column: str, wanted: str, keys: pl.DataFrame) -> InputError:
    """`keys` has some lists' `user` or `request`, or both, as text."""
    if column not in keys:
        return InputError(f"this run's lists have no {column}; give --{keys.columns[0]}")
    some = ", ".join(keys[column].drop_nulls().unique(maintain_order=True).head(3))
    return InputError(f"this run has no list for the {column} {wanted!r}; its ids are like {some}")


@dataclass(frozen=True)
class _Moves:
    steps: Mapping[str, Sequence[str]]
    items: Mapping[str, Item]

    def title(self, item: str) -> str:
        return self.items[item].title[:_LONGEST_TITLE]

    def _last_move(self, item: str) -> tuple[str, Sequence[str], Sequence[str]]:
        """The last step that moved the item in or out, and the slates before and after it."""
        names, slates = list(self.steps), list(self.steps.values())
        at = max(
            at for at in range(1, len(slates)) if (item in slates[at]) != (item in slates[at - 1])
        )
        return names[at], slates[at - 1], slates[at]

    def why_in(self, item: str) -> str:
        step, earlier, later = self._last_move(item)
        if step != "tuned":
            return "put in by your rules" if step == "rules" else "moved up by re-scoring"
        had = {label for other in earlier for label in self.items[other].categories}
        if new := [label for label in self.items[item].categories if label not in had]:
            return f"for variety: adds {', '.join(new[:_MOST_LABELS])}"
        usual = sum(self.items[other].value for other in earlier) / max(1, len(earlier))
        if self.items[item].value > _VALUABLE * usual > 0:
            return f"for its value, {self.items[item].value / usual:.1f} times the list's mean"
        if len(later) > 1 and self._cosines(item, later).mean() < self._density(earlier):
            return "for variety: unlike the rest of the list"
        return "to show more of the catalogue, or for the list as a whole"

    def why_out(self, item: str) -> str:
        step, earlier, later = self._last_move(item)
        if step != "tuned":
            return "left out by your rules" if step == "rules" else "moved down by re-scoring"
        cosines = self._cosines(item, later)
        if not len(cosines) or cosines.max() <= max(_ALIKE, self._density(earlier)):
            return "made room for other items"
        return f"too like “{self.title(later[int(cosines.argmax())])}”"

    def _cosines(self, item: str, slate: Sequence[str]) -> Floats:
        own = self.items[item].vector
        return np.array([own @ self.items[other].vector for other in slate if other != item])

    def _density(self, slate: Sequence[str]) -> float:
        total = sum(self.items[item].vector for item in slate)
        own = sum(float(self.items[item].vector @ self.items[item].vector) for item in slate)
        return (float(np.dot(total, total)) - own) / max(1, len(slate) * (len(slate) - 1))
