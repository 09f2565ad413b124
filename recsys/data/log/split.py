"""Cutting events into train, validation and test."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recsys.base.errors import InputError
from recsys.data.lists import ItemLists
from recsys.data.log.events import Events
from recsys.data.options import Protocol
from recsys.data.policy import ShowPolicy

TRAIN, VALIDATION, TEST = 0, 1, 2
Parts = NDArray[np.int8]

_CUTS = (0.64, 0.80)
_LEAST_RETURNING_USERS = 500
_DISCOVERY = ShowPolicy()


@dataclass(frozen=True, eq=False)
class Split:
    events: Events
    parts: Parts
    """The part of each event."""
    protocol: str
    reason: str

    def stage(self, part: int, policy: ShowPolicy = _DISCOVERY) -> tuple[ItemLists, ItemLists]:
        """All that came before `part`, and each user's liked items in it that count as hits."""
        history = self.events.lists(self.parts < part)
        truth = policy.hits(self.events.unfiltered.lists(self.parts == part), history)
        return history, truth.take(np.flatnonzero(truth.lengths))

    def staggered(self, part: int) -> bool:
        """Whether some events before `part` are later in time than some in it."""
        if (times := self.events.times) is None:
            return False
        earliest = times.min(where=self.parts == part, initial=times.max())
        return bool((times > earliest).any(where=self.parts < part))

    def repeat_share(self, part: int, history: ItemLists) -> float:
        """The share of the part's events that are for an item which its user had in `history`."""
        later = self.events.log.where(self.parts == part)
        return 1 - len(later.without(history).items) / max(1, len(later.items))

    def sizes(self) -> dict[str, int]:
        counts = np.bincount(self.parts, minlength=3).tolist()
        return dict(zip(("train", "validation", "test"), counts, strict=True))


def split_events(
    events: Events,
    protocol: Protocol = "auto",
    seed: int = 0,
    cuts: tuple[float, ...] = _CUTS,
    policy: ShowPolicy = _DISCOVERY,
) -> Split:
    """Cut 64/16/20. Events of one user with one timestamp stay together."""
    timeless = events.times is None or not np.ptp(events.times)
    if protocol == "random" or (protocol == "auto" and timeless):
        reason = "the events have " + ("no timestamps" if events.times is None else "one timestamp")
        reason = "as asked" if protocol == "random" else reason
        return Split(
            events, _per_user(events, _shuffle(events, seed, policy), seed, cuts), "random", reason
        )
    if events.times is None:
        raise InputError(
            f"the protocol {protocol} needs timestamps; name them with --timestamp-column"
        )
    if protocol == "leave-last-out":
        return Split(events, _last_out(events, events.times, len(cuts)), protocol, "as asked")
    reason = "as asked"
    if protocol != "user-time":
        edges = np.quantile(events.times, cuts, method="lower")
        parts = np.searchsorted(edges, events.times).astype(np.int8)
        if protocol == "auto":
            fewest = min(_returning_users(events, parts, part + 1) for part in range(len(cuts)))
            reason = (
                f"a global time cut leaves {fewest:,} returning users in the smaller held-out part"
            )
        if protocol == "global-time" or fewest >= _LEAST_RETURNING_USERS:
            return Split(events, parts, "global-time", reason)
        reason += f", under {_LEAST_RETURNING_USERS}"
    return Split(events, _per_user(events, events.times, seed, cuts), "user-time", reason)


def adopt_split(
    events: Events, parts: Parts, protocol: Protocol, seed: int, policy: ShowPolicy = _DISCOVERY
) -> Split:
    """The user's own parts. If they have no validation part, it is cut from their training part."""
    if (parts == VALIDATION).any():
        return Split(events, parts, "given", "the user's own split")
    training = parts == TRAIN
    inner = split_events(events.where(training), protocol, seed, _CUTS[1:], policy)
    parts = parts.copy()
    parts[training] = inner.parts
    reason = f"the user's own test events; validation is cut from the others by {inner.protocol}"
    return Split(events, parts, "given", reason)


def _returning_users(events: Events, parts: Parts, part: int) -> int:
    log = events.log
    return int(np.count_nonzero(log.count(parts < part) * log.count(parts == part)))


def _shuffle(events: Events, seed: int, policy: ShowPolicy) -> NDArray[np.int64]:
    """A random moment for each event, in any row order. Repeats share one, unless they are hits."""
    rng, log = np.random.default_rng(seed), events.log
    users = rng.integers(2**63, size=len(log), dtype=np.uint64)
    items = rng.integers(2**63, size=len(log.item_ids), dtype=np.uint64) * 2 + 1
    pairs = users[log.users] * items[log.items]
    if policy.allow_repeats:
        order = np.argsort(pairs, kind="stable")
        earlier = np.arange(len(pairs)) - np.searchsorted(pairs[order], pairs[order])
        pairs[order] *= 2 * earlier.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + 1
    return (pairs >> 12).astype(np.int64)


def _per_user(
    events: Events, moments: NDArray[np.int64], seed: int, cuts: tuple[float, ...]
) -> Parts:
    log = events.log
    order, users = log.order_by(moments - moments.min()), log.users
    starts = _opens_moment(log, moments[order])
    earlier = np.maximum.accumulate(np.arange(len(users)) * starts) - log.offsets[users]
    # Rounding at random gives short histories their fair share of each part.
    jitter = np.random.default_rng([seed, 1]).random(len(log))
    through = np.where(earlier > 0, (earlier + jitter[users]) / log.lengths[users], 0)
    parts = np.empty(len(users), np.int8)
    parts[order] = np.searchsorted(cuts, through)
    return parts


def _last_out(events: Events, times: NDArray[np.int64], held_out: int) -> Parts:
    log, users = events.log, events.log.users
    moment = np.cumsum(_opens_moment(log, times))
    from_end: NDArray[np.int64] = moment[log.offsets[users + 1] - 1] - moment
    is_first = moment == moment[log.offsets[users]]
    return np.where(is_first, TRAIN, np.maximum(held_out - from_end, TRAIN)).astype(np.int8)


def _opens_moment(log: ItemLists, moments: NDArray[np.int64]) -> NDArray[np.bool_]:
    opens = np.append(True, moments[1:] != moments[:-1])
    opens[log.offsets[:-1][log.lengths > 0]] = True
    return opens
