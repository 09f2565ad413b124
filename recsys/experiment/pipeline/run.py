"""The main job: from an interaction log to a tuned slate for every user."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.candidates.als_search import tune_als
from recsys.data.lists import ItemLists
from recsys.data.split import TEST, TRAIN, VALIDATION, Split, adopt_split, split_events
from recsys.experiment.config import RunConfig, load_config
from recsys.experiment.folder.contents import Draw, write_run
from recsys.experiment.folder.run_folder import RunFolder
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.model import Model
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.result import Result
from recsys.experiment.tuning.search import tune_on
from recsys.io.loading.lists import load_events


def run(config: str | Path | None = None, draw: Draw | None = None, /, **settings: Any) -> Result:
    """Split, fit ALS, tune the re-rankers on validation, score the test part once, and refit.

    `settings` are the keys of `RunConfig`, and override the TOML file `config`. Inputs may be
    files or frames. Nothing is written unless `out` is given.
    """
    options = load_config(RunConfig, config, **settings)
    plan = Plan.of(options)
    with RunFolder(options) as folder:
        result = _run(options, plan, folder)
        write_run(folder, result, draw)
    return result


def _run(options: RunConfig, plan: Plan, folder: RunFolder) -> Result:
    split = split_inputs(options)
    everything = split.events.lists()
    counts = split.events.counts(everything)
    log.info("Read %s.", counts)
    log.info("Split by %s: %s.", split.protocol, split.reason)
    content = Content.load(options, everything)
    if plan.rules:
        plan.rules.warn_of_unknown(content.items(everything.item_ids))

    history, truth, _ = held_out(split, VALIDATION)
    later_history, later_truth, new_users = held_out(split, TEST)
    facts: dict[str, Any] = content.facts(options) | {
        "events": asdict(counts),
        "split": {"protocol": split.protocol, "reason": split.reason, "events": split.sizes()},
        "new_test_users": new_users,
    }
    del split
    als, tried = tune_als(history, truth, options.k, options.als, options.als_trials, options.seed)
    log.info("Fitting ALS with %s.", als)
    facts["als"] = {"settings": als.model_dump(), "tried": tried}
    model = Model(als, content, options, plan.rules)
    truth = truth.sample(options.tuning_users, options.seed)
    tuning = tune_on(model.stage(history, truth), plan, folder.study(), folder.key)

    # Before the test stage, which the result keeps, so that only one is in memory at a time.
    log.info("Refitting on all events, for %s users.", f"{len(everything):,}")
    recommendations = model.deliver(everything, tuning)
    del history, everything
    log.info("Refitting on train and validation.")
    result = Result.score(tuning, model.stage(later_history, later_truth), plan, content, facts)
    return replace(result, recommendations=recommendations)


def split_inputs(options: RunConfig) -> Split:
    if options.validation is not None and options.test is None:
        raise InputError("--validation needs --test as well")
    given = {TRAIN: options.events, VALIDATION: options.validation, TEST: options.test}
    sources = {part: source for part, source in given.items() if source is not None}
    events, tables = load_events(list(sources.values()), options)
    if options.test is None:
        return split_events(events, options.protocol, options.seed)
    parts = np.array(list(sources), np.int8)[tables]
    return adopt_split(events, parts, options.protocol, options.seed)


def held_out(split: Split, part: int) -> tuple[ItemLists, ItemLists, int]:
    """The history, the returning users' held-out items, and the number of new users left out."""
    history, truth = split.stage(part)
    returning = truth.among(history.key_ids.take(np.flatnonzero(history.lengths)))
    if not len(returning):
        name = "test" if part == TEST else "validation"
        raise InputError(
            f"no user has liked events both before and in the {name} part (protocol "
            f"{split.protocol}); check that users have several different items, --min-rating "
            "and --min-history"
        )
    return history, returning, len(truth) - len(returning)
