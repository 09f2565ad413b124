"""What became of the rows of a log that is read in parts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from recsys.batches.runs import Gaps
from recsys.batches.spilled import Spilled, Tally
from recsys.data.events import EventCounts

_ADDED = ("rows", "merged", "pairs", "disliked", "users")
OfPart = tuple[Tally, dict[str, int], int]


def incomplete_rows(gaps: Gaps, columns: list[str]) -> dict[str, int]:
    """For each column that counts, the rows that lack it and no earlier one, as `complete_rows`."""
    filled = (name for name in columns if any(name not in empty for empty in gaps))
    lacking = {name: 0 for name in columns if name in ("user", "item")} | dict.fromkeys(filled, 0)
    for empty, rows in gaps.items():
        if first := next((name for name in lacking if name in empty), None):
            lacking[first] += rows
    return lacking


def count_part(part: tuple[Spilled]) -> OfPart:
    """Its tally, its share of the `EventCounts`, and its longest history before any is dropped."""
    (table,) = part
    if not table.rows:
        return Tally(np.zeros(len(table.ids["item"]), np.int64), 0), {"users": 0}, 0
    events = table.events()
    whole = events.unfiltered.lists()
    lists = events.lists() if table.min_history > 1 else whole
    # Unfiltered, since it is no fault if this one part has no history that is long enough.
    counts = events.unfiltered.counts(whole)
    added = {name: getattr(counts, name) for name in _ADDED}
    added["short_users"] = whole.active_users - lists.active_users
    added["short_pairs"] = len(whole.items) - len(lists.items)
    return Tally.of(lists), added, whole.longest


def counted(table: Spilled, incomplete: dict[str, int], parts: Iterable[OfPart]) -> Spilled:
    """With its tally and sizes. It is reported, or refused, as it would be in memory."""
    tally, sums, sizes, longest = None, Counter[str](), [], []
    for of_part, added, most in parts:
        tally = of_part if tally is None else tally + of_part
        sums.update(added)
        sizes.append(added["users"])
        longest.append(most)
    if 0 < max(longest) < table.min_history:
        events = table.part(int(np.argmax(longest))).events()
        events.counts(events.lists())  # Raises, and names the longest history.
    sums["rows"] += sum(incomplete.values())
    counts = EventCounts(
        **sums,
        incomplete={name: rows for name, rows in incomplete.items() if rows},
        items=len(table.ids["item"]),
        min_rating=table.min_rating if "rating" in incomplete else None,
        columns=table.headers,
        min_history=table.min_history,
    )
    counts.report(table.name)
    return replace(table, tally=tally, sizes=np.array(sizes))
