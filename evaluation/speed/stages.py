"""The validation and test stages of a default run, for studies that try many things on them."""

from pathlib import Path

from evaluation.datasets import events_file
from recsys.data.log.split import TEST, VALIDATION
from recsys.experiment.choosing.record import Record
from recsys.experiment.config import RunConfig
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.model import HeldOut, Model, policy_of
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.run import held_out, split_inputs
from recsys.experiment.pipeline.stage import Stage


def default_split(options: RunConfig) -> tuple[HeldOut, HeldOut]:
    split, policy = split_inputs(options), policy_of(options)
    return held_out(split, VALIDATION, policy), held_out(split, TEST, policy)


def default_stages(data: Path, name: str, seed: int, **settings) -> tuple[Stage, Stage, dict]:
    """Also returns the sources' settings."""
    given = {"events": events_file(data, name)} | settings
    options = Plan.of(RunConfig(**given, seed=seed)).options
    validation, test = default_split(options)
    content = Content.load(options, validation.history)
    model = Model.search(validation, options, content, None, Record())
    later = model.carried_on().fit(test.history, test.staggered)
    facts = {"sources": model.recipe.sources}
    return model.stage(validation.truth), later.stage(test.truth, rivals=True), facts
