"""The validation and test stages of a default run, for studies that try many things on them."""

from pathlib import Path

from evaluation.datasets import events_file
from recsys.data.split import TEST, VALIDATION
from recsys.experiment.choosing.record import Record
from recsys.experiment.config import RunConfig
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.model import Model, policy_of
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.run import held_out, split_inputs
from recsys.experiment.pipeline.stage import Stage


def default_stages(data: Path, name: str, seed: int, **settings) -> tuple[Stage, Stage, dict]:
    """Also returns the protocol and the sources' settings."""
    options = Plan.of(
        RunConfig(**{"events": events_file(data, name)} | settings, seed=seed)
    ).options
    split, policy = split_inputs(options), policy_of(options)
    validation, test = (held_out(split, part, policy) for part in (VALIDATION, TEST))
    content = Content.load(options, validation.history)
    model = Model.search(validation, options, content, None, Record())
    later = model.carried_on().fit(test.history, test.staggered)
    sources = model.recipe.sources
    facts = {"protocol": split.protocol, "sources": sources, "test_users": len(test.truth)}
    return model.stage(validation.truth), later.stage(test.truth, rivals=True), facts
