"""Tuning on another model's candidates."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from recsys.base.errors import InputError
from recsys.density.bias import Bias
from recsys.experiment.config import load_config
from recsys.experiment.folder.run_folder import Draw, RunFolder
from recsys.experiment.own_model.options import TuneConfig
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.result import Result
from recsys.experiment.pipeline.stage import Stage
from recsys.experiment.tuning.search import tune_on
from recsys.io.loading.joins import check_join
from recsys.io.loading.lists import load_histories
from recsys.rerank.batch import PreparedBatch


def tune(
    candidates: Any = None,
    draw: Draw | None = None,
    *,
    config: str | Path | None = None,
    **settings: Any,
) -> Result:
    """Tune on half of the users with held-out items, and report on the other half.

    `settings` are the keys of `TuneConfig`: `truth`, `events`, `embeddings` and more. Inputs may be
    files, frames, `ItemLists` or `Embeddings`. Nothing is written unless `out` is given.
    """
    given = {} if candidates is None else {"candidates": candidates}
    options = load_config(TuneConfig, config, **given, **settings)
    plan, folder = Plan.of(options), RunFolder(options, draw)
    history, truth = load_histories([options.events, options.truth], options)
    assert history is not None
    assert truth is not None
    everyone = PreparedBatch.prepare(
        *(options.candidates, options.embeddings, options.k, history),
        items=options.items,
        columns=options.item_columns(),
        rules=plan.rules,
        reading=options,
    )
    if options.als_factors or everyone.space.provenance.encoder == "als":
        everyone = replace(everyone, bias=Bias.fit(history, everyone.space))
    pools = everyone.candidates
    check_join(pools, "the candidates", truth, "the held-out events", new_users=False)
    items = everyone.space.ids.union(history.item_ids)
    items = items.union(pools.ids_in_use)
    items = items if everyone.catalogue is None else items.union(everyone.catalogue.ids)
    everyone = replace(everyone, space=everyone.space.for_items(items))

    new = truth.without(history)
    judged = np.random.default_rng(options.seed).permutation(np.flatnonzero(new.lengths))
    if len(judged) < 2:
        raise InputError(
            f"{len(judged)} users have held-out items that are not in their events; tuning needs "
            "some to tune on and others to report on"
        )
    halves = [new.take(np.sort(half)) for half in np.array_split(judged, 2)]
    halves[0] = halves[0].sample(options.tuning_users, options.seed)
    validation, test = (
        Stage.of(replace(everyone, candidates=pools.for_keys(half.key_ids)), half, {}, options)
        for half in halves
    )
    tuning = tune_on(validation, plan, folder.study(), folder.key)
    reason = f"tuned on {len(halves[0]):,} users, and reported on {len(halves[1]):,} others"
    facts = {
        "split": {"protocol": "users", "reason": reason},
        "held_out_already_seen": len(truth.items) - len(new.items),
        "without_candidates": int((test.plain.candidates.lengths == 0).sum()),
    }
    result = Result.score(tuning, test, plan, Content(everyone.catalogue), facts)
    result = replace(
        result, recommendations=result.tuned.reranker.deliver(result.tuned.weigh(everyone))
    )
    folder.write(result)
    return result
