"""Which method has the next trial, and where each one starts."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from recsys.data.ranks import discounts
from recsys.experiment.tuning.local_search import Point
from recsys.experiment.tuning.search_space import SearchSpace
from recsys.experiment.tuning.study import Sampler
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.terms.fitting import TERMS

# Of all trials, the first method's share, and that of the others together.
_SHARE = 0.375
_PROBED_LISTS, _HALVINGS = 200, 7


def trial_count(spaces: Sequence[SearchSpace], trials: int) -> int:
    """A method with nothing to search needs one trial."""
    return trials if any(space.ranges for space in spaces) else min(trials, len(spaces))


def turns(
    samplers: Sequence[Sampler], trials: int, batch: PreparedBatch, evenly: bool
) -> Iterator[Sampler]:
    """A sampler for each trial. It must be told its result before the next is asked for."""
    count = trial_count([one.space for one in samplers], trials)
    return islice(_in_rotation(samplers) if evenly else _by_merit(samplers, trials, batch), count)


def _in_rotation(samplers: Sequence[Sampler]) -> Iterator[Sampler]:
    yield from samplers
    while searched := [one for one in samplers if one.space.ranges]:
        yield from searched


def _by_merit(samplers: Sequence[Sampler], trials: int, batch: PreparedBatch) -> Iterator[Sampler]:
    """The first method finds the terms, the others start from there, and the best two go on."""
    share, others = int(_SHARE * trials), len(samplers) - 1
    for at, sampler in enumerate(samplers):
        if at:
            leader = max(samplers[:at], key=lambda one: one.local.merit)
            _follow(sampler, leader, batch.sample(_PROBED_LISTS))
        wanted = share // others if at else min(share, trials - others)
        yield from [sampler] * (max(1, wanted) if sampler.space.ranges else 1)
    while searched := [one for one in samplers if one.space.ranges]:
        yield from sorted(searched, key=lambda one: one.local.merit, reverse=True)[:2]


def _follow(sampler: Sampler, leader: Sampler, batch: PreparedBatch) -> None:
    """Start with the leader's terms, and with the `diversity` that gives up as much gain.

    Terms mean the same in every method. `diversity` does not, but a few lists show what it does.
    """
    found, start = leader.local.best, sampler.local.best
    if "diversity" not in start or not leader.local.merit[0]:
        return
    start = start | {key: found[key] for key in (*TERMS, "value") if key in found and key in start}
    wanted, low, high = _gain_kept(leader.space, found, batch), 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        too_far = _gain_kept(sampler.space, start | {"diversity": middle}, batch) < wanted
        low, high = (low, middle) if too_far else (middle, high)
    sampler.local.start_at(start | {"diversity": (low + high) / 2})


def _gain_kept(space: SearchSpace, point: Point, batch: PreparedBatch) -> float:
    """The slates' discounted gain, without the terms."""
    chosen = space.build(space.fields_at(point)).chooser(batch, None)(None)
    return float((np.append(batch.gains, 0)[chosen] @ discounts(batch.k)).sum())
