"""What the chosen re-ranker costs to run, on this machine."""

import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from recsys.base.errors import InputError
from recsys.base.notices import collecting
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain.features import histories, other_scores
from recsys.rerank.tuned.reranker import Tuned

_MOST_CALLS, _MOST_SECONDS = 200, 0.03


def latency(tuned: Tuned, batch: PreparedBatch) -> dict[str, Any] | None:
    """Percentiles of `rerank_one`, from ids to ids, for random users and after one call to warm."""
    seconds: list[float] = []
    users = np.random.default_rng(0).permutation(len(batch.candidates))[: _MOST_CALLS + 1]
    pools = batch.candidates.take(users)
    pasts = histories(replace(batch, candidates=pools))
    sources = {name: pools.columns[name] for name in other_scores(pools)}
    offered, had = (some.item_ids.values.gather(some.items).to_list() for some in (pools, pasts))
    for at, user in enumerate(pools.key_ids.values):
        entries, past = (slice(*lists.offsets[at : at + 2]) for lists in (pools, pasts))
        items, liked = offered[entries], had[past]
        scores = None if pools.values is None else pools.values[entries]
        own = {name: column[entries] for name, column in sources.items()}
        serve = partial(tuned.rerank_one, items, scores, batch.space, user=user, sources=own)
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
