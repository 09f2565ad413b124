"""Kernels that keep count of a slate's groups and minimums while it is picked."""

from typing import Any

import numpy as np

from recsys.base.kernels.jit import hook_kernel, inner_kernel
from recsys.rerank.engine.state import (
    AIM,
    CAP,
    CAPPED,
    LEAST,
    OPEN,
    WAITING,
    WITHIN,
    SlatePointer,
    SlateState,
)


@inner_kernel
def groups_of(slate: SlateState, candidate: Any) -> range:
    """Where the candidate's groups lie in `limits.groups`."""
    offsets, item = slate.limits.group_offsets, np.uint32(slate.items[np.uint32(candidate)])
    return range(np.uint64(offsets[item]), np.uint64(offsets[item + np.uint32(1)]))


@inner_kernel
def fits(slate: SlateState, candidate: Any, limit: int) -> bool:
    """Whether every group of the candidate has room for one more, under `CAP` or `AIM`."""
    limits = slate.limits
    if len(limits.groups):
        for entry in groups_of(slate, candidate):
            group = np.uint32(limits.groups[entry])
            if slate.held[group] >= limits.of_groups[group, limit]:
                return False
    return True


@inner_kernel
def occupy(slate: SlateState, candidate: Any, places: int) -> None:
    """Count the candidate in its groups and minimums, or with -1 count it out again."""
    limits = slate.limits
    if len(limits.groups):
        for entry in groups_of(slate, candidate):
            slate.held[np.uint32(limits.groups[entry])] += places
    for minimum in range(len(slate.needed)):
        slate.needed[minimum] -= places * (slate.counts_for[candidate] >> minimum & 1)


@inner_kernel
def needing(slate: SlateState, at_least: int) -> int:
    """A bit for each minimum that needs so many more items. With 0, those with none to spare."""
    bits = 0
    for minimum in range(len(slate.needed)):
        bits |= (slate.needed[minimum] >= at_least) << minimum
    return bits


@hook_kernel
def open_slate(pointer: SlatePointer, n: int) -> None:
    """Look up the candidates' groups, and drop from `ranked` the pins that would break a cap."""
    slate = pointer[0]
    limits, minimums = slate.limits, slate.limits.minimums
    for index in range(n if len(minimums) else 0):
        slate.counts_for[index] = limits.counts_for[np.uint32(slate.items[index])]
    for index in range(n if len(limits.groups) else 0):
        slate.group_bits[index] = limits.group_bits[np.uint32(slate.items[index])]
    for rank in range(len(slate.ranked)):
        pin = slate.ranked[rank]
        if pin < 0 or not fits(slate, pin, CAP):
            slate.ranked[rank] = -1
            continue
        for minimum in range(len(minimums)):
            if rank >= minimums[minimum, WITHIN]:
                slate.counts_for[pin] &= ~(1 << minimum)
        occupy(slate, pin, 1)
    for rank in range(len(slate.ranked)):
        if slate.ranked[rank] >= 0:
            occupy(slate, slate.ranked[rank], -1)
    for minimum in range(len(minimums)):
        slate.needed[minimum] = minimums[minimum, LEAST]


@hook_kernel
def count_in(pointer: SlatePointer, n: int, pick: int) -> None:
    """Count the pick in, and shut out the candidates whose group is now full."""
    slate = pointer[0]
    occupy(slate, pick, 1)
    if not fits(slate, pick, AIM):
        bits, count = slate.group_bits[pick], np.uint64(0)
        for candidate in range(np.uint64(n)):  # With no branch to guess.
            slate.order[count] = candidate
            count += np.uint64(
                (slate.group_bits[candidate] & bits != 0) & (slate.status[candidate] <= WAITING)
            )
        for index in range(count):
            other = np.uint64(slate.order[index])
            if not fits(slate, other, AIM):
                slate.status[other], slate.open_extra[other] = CAPPED, -np.inf


@hook_kernel
def count_out(pointer: SlatePointer, start: int, stop: int) -> None:
    """Of `picks[start:stop]`."""
    slate = pointer[0]
    for index in range(start, stop):
        occupy(slate, slate.picks[index], -1)


@hook_kernel
def exchange(pointer: SlatePointer, leaver: int, newcomer: int, for_good: bool) -> bool:
    """Whether the newcomer fits in the leaver's place. It is counted there if that is for good."""
    slate = pointer[0]
    occupy(slate, leaver, -1)
    fitting = fits(slate, newcomer, AIM)
    occupy(slate, newcomer if for_good else leaver, 1)
    return fitting


@hook_kernel
def keep_room(pointer: SlatePointer, n: int, places: int, before: int) -> int:
    """Once the minimums need all the places left, other candidates wait. Returns those minimums."""
    slate, needed = pointer[0], 0
    for minimum in range(len(slate.needed)):
        needed += max(slate.needed[minimum], 0)
    due, offered = needing(slate, 1) if needed >= places else 0, 0
    for candidate in range(np.uint32(n if due else 0)):
        offered |= slate.counts_for[candidate] * (slate.status[candidate] <= WAITING)
    due &= offered
    for candidate in range(np.uint32(0 if due == before else n)):
        if slate.status[candidate] <= WAITING:
            waits = due != 0 and slate.counts_for[candidate] & due == 0
            slate.status[candidate] = WAITING if waits else OPEN
            slate.open_extra[candidate] = -np.inf if waits else slate.extra[candidate]
            if slate.no_vector[candidate]:
                slate.open_extra[candidate] = -np.inf
    return due
