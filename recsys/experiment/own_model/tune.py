"""Tuning on another model's candidates."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from recsys.base.arrays import Offsets
from recsys.base.errors import InputError
from recsys.base.notices import Remark, collecting, notify
from recsys.batches.dataset import CANDIDATES, InMemory
from recsys.batches.inputs import load_whole
from recsys.data.lists import ItemLists
from recsys.data.log.repeats import SAMPLE, policy_for, repeat_share
from recsys.data.policy import ShowPolicy
from recsys.density.bias import Bias
from recsys.experiment.choosing.record import Record
from recsys.experiment.config import load_config
from recsys.experiment.folder.contents import Draw, write_run
from recsys.experiment.folder.run_folder import RunFolder
from recsys.experiment.own_model.lost import note_lost_lists
from recsys.experiment.own_model.options import TuneConfig
from recsys.experiment.own_model.timeline import as_of_each_request
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.result import Result
from recsys.experiment.pipeline.spaces import Spaces
from recsys.experiment.pipeline.stage import Stage
from recsys.experiment.tuning.search import tune_on
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.outcome import refuse_if_empty
from recsys.rerank.precompiling import compiling_engine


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
    with RunFolder(options) as folder, compiling_engine():
        result = tune_with(options, folder, Record(keeps=folder.path is not None))
        write_run(folder, result, draw)
    return result


def tune_with(options: TuneConfig, folder: RunFolder, record: Record) -> Result:
    """The inputs are read through `record`, which may hold them already."""
    if options.als_factors and options.events is None:
        raise InputError("--als-factors needs --events, the log that the factors were fitted on")
    plan = Plan.of(options)
    options = cast(TuneConfig, plan.options)
    pools, history, truth, subtopics = _inputs(options, record)
    some = pools.evenly(SAMPLE)
    policy = policy_for(options.repeats, [some], history, truth.among(some.key_ids), options.k)
    content = record.once("content", lambda: Content.load(options, history or pools))
    spaces = Spaces.fit(content, history, options, candidates=pools, seed=options.seed)
    everyone = PreparedBatch.prepare(
        *(pools, spaces.main, options.k, history),
        items=content.catalogue,
        rules=plan.rules,
        policy=policy,
    )
    refuse_if_empty(everyone)
    bias = spaces.bias
    if options.als_factors and history is not None and content.vectors is not None:
        bias = Bias.fit(history, spaces.main, content.vectors.dimensions)
    everyone, hits = replace(everyone, bias=bias), policy.hits(truth, history)

    judged = hits.for_keys(pools.key_ids).lengths > 0
    scored = np.flatnonzero(judged & (everyone.candidates.lengths > 0))
    halves = _halves(pools, scored, options, truth_is_seen=len(hits.items) < len(truth.items))

    def stage(rows: Offsets) -> Stage:
        with collecting():  # What was removed has been counted over all the lists.
            batch = everyone.with_lists(pools.take(rows), history)
        own = hits.for_keys(batch.candidates.key_ids)
        return Stage.of(batch, own, spaces, options, judgements=subtopics)

    tuning = tune_on(stage(halves[0]), plan, folder.study(), folder.key)
    facts = _facts(pools, history, truth, policy, [*map(len, halves)]) | {
        "facets": spaces.weights,
        "without_candidates": hits.active_users - len(scored),
        "without_truth": int(np.count_nonzero(~judged)),
        "held_out_already_seen": len(truth.items) - len(hits.items),
    }
    if lacking := facts["without_candidates"]:
        notify(
            Remark(f"Lists with truth but no candidates are in no row of the table: {lacking:,}.")
        )
    result = Result.score(tuning, stage(halves[1]), plan, content, facts, record)
    result = result.deliver_to(everyone)
    assert result.recommendations is not None
    note_lost_lists(result.recommendations)
    return result


def _inputs(
    options: TuneConfig, record: Record
) -> tuple[ItemLists, ItemLists | None, ItemLists, pl.DataFrame | None]:
    """The candidates, history, truth and subtopics."""

    @cache
    def data() -> InMemory:
        return load_whole(options, {CANDIDATES: options.candidates}, options.events, options.truth)

    pools = record.once("candidates", lambda: data().whole.ranked[CANDIDATES])
    history = record.once("events", lambda: data().whole.history)
    truth = record.once("truth", lambda: data().whole.truth)
    assert truth is not None
    if history is not None and pools.requests is not None and pools.requests.times is not None:
        log = history
        before = record.once("histories", lambda: log.for_lists(pools))
        history = as_of_each_request(history, before, truth)
    return pools, history, truth, record.once("subtopics", lambda: data().subtopics)


def _halves(
    pools: ItemLists, scored: Offsets, options: TuneConfig, truth_is_seen: bool
) -> list[Offsets]:
    """The lists to tune on, and those to report on. All of a user's lists are in one half."""
    owners = scored if pools.requests is None else pools.requests.take(scored).clusters()
    if len(users := np.unique(owners)) < 2:
        hint = "; held-out items that a user has had count only with --repeats allow"
        raise InputError(
            "tuning needs some users or queries to tune on and others to report on, but "
            f"{len(users)} have both candidates and held-out items{hint * truth_is_seen}"
        )
    rng = np.random.default_rng(options.seed)
    first = np.isin(owners, np.array_split(rng.permutation(users), 2)[0])
    return [np.sort(rng.permutation(scored[first])[: options.tuning_users]), scored[~first]]


def _facts(
    pools: ItemLists,
    history: ItemLists | None,
    truth: ItemLists,
    policy: ShowPolicy,
    sizes: list[int],
) -> dict[str, Any]:
    reason = f"tuned on {sizes[0]:,} users, and reported on {sizes[1]:,} others"
    if (requests := pools.requests) is not None:
        others = "of other users" if len(requests.user_ids) else "others"
        reason = f"tuned on {sizes[0]:,} requests, and reported on {sizes[1]:,} {others}"
    facts: dict[str, Any] = {"split": {"protocol": "users", "reason": reason}}
    if history is not None:
        allowed = policy.allow_repeats
        facts["repeats"] = {
            "share": repeat_share(truth.among(pools.key_ids), history),
            "allowed": allowed,
        }
        facts["seen_candidates_removed"] = len(pools.items) - len(policy.hits(pools, history).items)
    return facts
