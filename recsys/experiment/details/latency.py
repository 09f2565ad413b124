"""What the chosen re-ranker costs to run, on this machine."""

import sys
import time
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from recsys.base.errors import InputError
from recsys.base.notices import collecting
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.tuned.reranker import Tuned

_MOST_CALLS, _MOST_SECONDS = 300, 0.4


def latency(tuned: Tuned, batch: PreparedBatch) -> dict[str, Any] | None:
    """Percentiles of `rerank_one`, from ids to ids, for random users and after one call to warm."""
    seconds: list[float] = []
    users = np.random.default_rng(0).permutation(len(batch.candidates))[: _MOST_CALLS + 1]
    pools = batch.candidates.take(users)
    assert batch.history is not None
    histories = batch.history.for_lists(pools)
    for at in range(len(pools)):
        pool, past = (lists.take(np.array([at])) for lists in (pools, histories))
        items, liked = (one.item_ids.values.gather(one.items) for one in (pool, past))
        serve = partial(tuned.rerank_one, items, pool.values, batch.space, user=pool.key_ids[0])
        # A lone user is refused if none of their many items has a vector.
        with suppress(InputError), collecting():  # The batch has given the notices already.
            start = time.perf_counter()
            serve(liked)
            seconds.append(time.perf_counter() - start)
        if sum(seconds[1:]) > _MOST_SECONDS:
            break
    if len(seconds) < 2:
        return None
    found = {f"p{at}": float(np.percentile(seconds[1:], at)) for at in (50, 95, 99)}
    return found | {"calls": len(seconds) - 1, "candidates": pools.longest}


def peak_memory() -> int | None:
    """The most bytes that this process has held; Windows does not say."""
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
