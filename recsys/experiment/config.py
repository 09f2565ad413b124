"""Experiment settings. Each field is a flag, a TOML key and a Python argument of one name."""

import tomllib
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field, NonNegativeFloat

from recsys.base.errors import InputError
from recsys.base.plugins import plugin_file
from recsys.base.settings import Choices, Input, Settings, Share, SlateLength
from recsys.batches.options import ClusterOptions
from recsys.candidates.options import SourceOptions
from recsys.data.options import CategoryOptions, Protocol
from recsys.io.loading.options import EventOptions
from recsys.metrics.options import MetricOptions
from recsys.rerank.constraints.options import RuleOptions
from recsys.text.options import TextOptions


class TuningOptions(ClusterOptions):
    k: SlateLength = 10
    """The length of a slate."""
    maximize: Choices = ()
    """A metric to maximise while keeping NDCG. By default, the best bargain between NDCG, variety
    and coverage."""
    keep: Share = 0.98
    """The share of the base's value that the other metrics must keep."""
    floor: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """The least ratio to the base for one metric, as in coverage=1.5; 0 lifts a floor."""
    aim: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """A ratio to the base to reach if the floors allow, as in ild=1.3."""
    method: Choices = ()
    """A re-ranker to try, or mine.py:Name. By default, all that the inputs allow, but not
    Cover on large data."""
    gain: Literal["learned", "scores"] = "learned"
    """What re-rankers take for relevance. A learned gain is only used if it beats the scores."""
    explore: Literal["goal", "pareto"] = "goal"
    """Spend the trials on the one best setting, or on the whole front of the metrics maximised."""
    trials: int = Field(40, ge=1, le=100_000)
    """The number of settings to try, over all methods."""
    tuning_users: int = Field(50_000, ge=2)
    """The most users to tune on; more are sampled. The test stage always scores all."""
    search: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """For each method, fields to fix at a value or to search in [low, high]."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Decides every random choice."""


class SplitOptions(Settings):
    validation: Input = None
    """Your own validation events; needs --test."""
    test: Input = None
    """Your own test events; --events is then the part before them."""
    protocol: Protocol = "auto"
    """How to split the events. 'auto' cuts at two global times where the data allows."""


class SpaceOptions(EventOptions, CategoryOptions, TextOptions):
    """What the items' vectors are made from."""

    events: Input = None
    """The interaction log: user, item, and optionally rating, weight and timestamp."""
    items: Input = None
    """A table of items, with titles, text or categories."""
    embeddings: Input = None
    """Item vectors to diversify in, instead of the taste space that is learned from the events."""
    space: Literal["blend", "taste", "categories", "text", "als"] | None = None
    """What to diversify in. By default every facet that the inputs give: taste (or --embeddings),
    categories, and --text if it reflects users' interests. 'blend' always has taste and text."""
    text_weight: Share | None = None
    """The text's share of the cosine in a blend. By default the facets are balanced."""
    centre: bool = False
    """Subtract the mean vector before diversifying, a remedy for hubs."""

    def item_columns(self) -> list[str]:
        """The columns of labels that other settings name."""
        return []


class ExperimentOptions(MetricOptions, RuleOptions, TuningOptions):
    """What `run` and `tune` share."""

    def item_columns(self) -> list[str]:
        return [self.provider] if self.provider else []


class RunConfig(ExperimentOptions, SpaceOptions, SourceOptions, SplitOptions):
    """The main job: from an interaction log to tuned slates."""

    events: Input
    """The interaction log: user, item, and optionally rating, weight and timestamp."""
    out: Path | None = None
    """The run folder to write."""


Config = TypeVar("Config", bound=Settings)


def load_config(kind: type[Config], path: str | Path | None, **overrides: Any) -> Config:
    """A TOML file's settings under `overrides`. Paths in the file start from its folder."""
    if path is None:
        return kind(**overrides)
    if not isinstance(path, str | Path):
        raise InputError("the first argument is a config file; give the data by name, as events=")
    file = Path(path).expanduser()
    try:
        stored = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, RecursionError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{file} is not a readable TOML config: {error}") from None
    stored = {key.replace("-", "_"): value for key, value in stored.items()}
    for key in (*kind.input_fields(), "out"):
        is_keyword = key == "propensities" and stored.get(key) == "popularity"
        if isinstance(stored.get(key), str) and not is_keyword:
            stored[key] = file.parent / Path(stored[key]).expanduser()
    for key in ("words", "frequencies"):
        if isinstance(stored.get(key), str) and (file.parent / stored[key]).exists():
            stored[key] = str(file.parent / stored[key])
    for key in {"method", "metric", "maximize"} & set(stored):
        names = stored[key] if isinstance(stored[key], list) else [stored[key]]
        stored[key] = [
            str(file.parent / Path(name).expanduser()) if plugin_file(str(name)) else name
            for name in names
        ]
    return kind(**stored | overrides)
