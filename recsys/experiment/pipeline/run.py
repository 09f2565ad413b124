"""The main job: from an interaction log to a tuned slate for every user."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from recsys.base.errors import InputError
from recsys.base.memory import release_memory
from recsys.base.progress import log
from recsys.data.log.split import TEST, TRAIN, VALIDATION, Split, adopt_split, split_events
from recsys.data.policy import ShowPolicy
from recsys.experiment.choosing.record import Record
from recsys.experiment.config import RunConfig, load_config
from recsys.experiment.folder.contents import Draw, write_run
from recsys.experiment.folder.run_folder import RunFolder
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.model import HeldOut, Model, policy_of
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.result import Result
from recsys.experiment.tuning.search import tune_on
from recsys.io.loading.events import load_events
from recsys.rerank.precompiling import compiling_engine


def run(config: str | Path | None = None, draw: Draw | None = None, /, **settings: Any) -> Result:
    """Split, tune the sources and the re-rankers on validation, score the test once, and refit.

    `settings` are the keys of `RunConfig`, and override the TOML file `config`. Inputs may be
    files or frames. Nothing is written unless `out` is given.
    """
    options = load_config(RunConfig, config, **settings)
    with RunFolder(options) as folder, compiling_engine():
        result = run_with(options, folder, Record(keeps=folder.path is not None))
        write_run(folder, result, draw)
    return result


def run_with(options: RunConfig, folder: RunFolder, record: Record) -> Result:
    """What is read or searched goes through `record`, which may hold it from an earlier run."""
    plan = Plan.of(options)
    options = cast(RunConfig, plan.options)
    split = record.once("split", partial(split_inputs, options))
    everything = split.events.lists()
    counts = split.events.counts(everything)
    log.info("Read %s.", counts)
    log.info("Split by %s: %s.", split.protocol, split.reason)
    content = record.once("content", partial(Content.load, options, everything))
    if plan.rules:
        plan.rules.warn_of_unknown(content.items(everything.item_ids))

    policy = policy_of(options)
    validation, test = held_out(split, VALIDATION, policy), held_out(split, TEST, policy)
    facts: dict[str, Any] = content.facts() | {
        "events": asdict(counts),
        "split": {"protocol": split.protocol, "reason": split.reason, "events": split.sizes()},
        "new_test_users": test.new_users,
        "repeats": {
            "share": split.repeat_share(TEST, test.history),
            "allowed": policy.allow_repeats,
        },
    }
    del split
    model = Model.search(validation, options, content, plan.rules, record)
    stage = model.stage(validation.truth.sample(options.tuning_users, options.seed))
    recipe = model.carried_on()
    del model, validation
    tuning = tune_on(stage, plan, folder.study(), folder.key)
    facts |= {"sources": recipe.sources, "facets": recipe.facets}
    if als := recipe.sources["rows"].get("als"):
        facts["als"] = {"settings": als["settings"], "tried": als["tried"]}

    # Before the test stage, which the result keeps, so that only one is in memory at a time.
    log.info("Refitting on all events, for %s users.", f"{len(everything):,}")
    ready = recipe.fit(everything).ready(tuning, record)
    del everything
    log.info("Refitting on train and validation.")
    stage = recipe.fit(test.history, test.staggered).stage(test.truth, rivals=True)
    release_memory()
    return Result.score(tuning, stage, plan, content, facts, record).deliver(ready)


def split_inputs(options: RunConfig) -> Split:
    if options.validation is not None and options.test is None:
        raise InputError("--validation needs --test as well")
    given = {TRAIN: options.events, VALIDATION: options.validation, TEST: options.test}
    sources = {part: source for part, source in given.items() if source is not None}
    events, tables = load_events(list(sources.values()), options)
    if options.test is None:
        return split_events(events, options.protocol, options.seed, policy=policy_of(options))
    parts = np.array(list(sources), np.int8)[tables]
    return adopt_split(events, parts, options.protocol, options.seed, policy_of(options))


def held_out(split: Split, part: int, policy: ShowPolicy) -> HeldOut:
    history, truth = split.stage(part, policy)
    returning = truth.among(history.key_ids.take(np.flatnonzero(history.lengths)))
    if not len(returning):
        name = "test" if part == TEST else "validation"
        raise InputError(
            f"no user has liked events both before and in the {name} part (protocol "
            f"{split.protocol}); check that users have several different items, --min-rating "
            "and --min-history"
        )
    return HeldOut(history, returning, len(truth) - len(returning), split.staggered(part))
