"""The validation and test stages of a default run, for studies that try many things on them."""

from pathlib import Path

from evaluation.datasets import events_file
from recsys.candidates.als_search import tune_als
from recsys.data.split import TEST, VALIDATION
from recsys.experiment.config import RunConfig
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.model import Model
from recsys.experiment.pipeline.run import held_out, split_inputs
from recsys.experiment.pipeline.stage import Stage


def default_stages(data: Path, name: str, seed: int, **settings) -> tuple[Stage, Stage, dict]:
    """Also returns the protocol and the ALS settings."""
    options = RunConfig(events=events_file(data, name), seed=seed, **settings)
    split = split_inputs(options)
    validation, test = (held_out(split, part)[:2] for part in (VALIDATION, TEST))
    als, _ = tune_als(*validation, options.k, options.als, options.als_trials, seed)
    model = Model(als, Content.load(options, validation[0]), options)
    facts = {"protocol": split.protocol, "als": als.model_dump(), "test_users": len(test[1])}
    return model.stage(*validation), model.stage(*test), facts
