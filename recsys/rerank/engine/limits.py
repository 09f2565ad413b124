"""Kernels that keep count of a slate's groups and minimums."""

from typing import Any

import numpy as np

from recsys.base.jit import inner_kernel
from recsys.rerank.engine.state import SlateState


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
