"""Experiment settings. Each field is a flag, a TOML key and a Python argument of one name."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, NonNegativeFloat

from recsys.base.errors import InputError
from recsys.base.limits import MAX_CANDIDATES
from recsys.base.plugins import plugin_file
from recsys.base.settings import Choices, Input, Settings, Share, SlateLength
from recsys.batches.options import ClusterOptions, StreamOptions
from recsys.data.options import Protocol
from recsys.io.loading.options import EventOptions
from recsys.metrics.options import MetricOptions
from recsys.rerank.constraints.options import RuleOptions
from recsys.text.options import TextOptions


class TuningOptions(ClusterOptions):
    k: SlateLength = 10
    """The length of a slate."""
    maximize: Choices = ()
    """A metric to maximise while keeping NDCG. By default, all five headline metrics together."""
    keep: Share = 0.98
    """The share of the base's value that the other metrics must keep."""
    floor: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """The least ratio to the base for one metric, as in coverage=1.5; 0 lifts a floor."""
    aim: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """A ratio to reach if the floors allow; 0 lifts an aim. Without --maximize, the aims are
    ild=1.14, coverage=1.6, and a little more than the base in the rest."""
    method: Choices = ()
    """A re-ranker to try, or mine.py:Name. By default, all that the inputs allow."""
    gain: Literal["learned", "scores"] = "learned"
    """What re-rankers take for relevance. A learned gain is only used if it beats the scores."""
    explore: Literal["goal", "pareto"] = "goal"
    """Spend the trials on the one best setting, or on the whole front of the metrics maximised."""
    trials: int = Field(120, ge=1, le=100_000)
    """The number of settings to try, over all methods."""
    tuning_users: int = Field(50_000, ge=2)
    """The most users to tune on; more are sampled. The test stage always scores all."""
    search: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """For each method, fields to fix at a value or to search in [low, high]."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Decides every random choice."""


class _RunInputs(Settings):
    events: Input
    """The interaction log: user, item, and optionally rating, weight and timestamp."""
    out: Path | None = None
    """The run folder to write."""
    items: Input = None
    """A table of items, with titles, text or categories."""
    embeddings: Input = None
    """Item vectors to diversify in, instead of the ALS factors."""
    validation: Input = None
    """Your own validation events; needs --test."""
    test: Input = None
    """Your own test events; --events is then the part before them."""
    protocol: Protocol = "auto"
    """How to split the events. 'auto' cuts at two global times where the data allows."""
    pool: int = Field(100, ge=1, le=MAX_CANDIDATES)
    """The number of candidates for each user; raised to 2k if it is below k."""
    space: Literal["als", "text", "blend"] | None = None
    """Where to diversify. 'text' is --text or --embeddings. By default a blend with --text, the
    given vectors with --embeddings, and otherwise ALS."""
    text_weight: Share = 0.5
    """The text's share of the cosine in a blend."""
    text_share: Annotated[float, Field(ge=0, le=0.9)] = 0
    """The share of candidates to take from text neighbours, which may have no interactions."""
    centre: bool = False
    """Subtract the mean vector before diversifying, a remedy for hubs."""
    als_trials: int = Field(18, ge=1, le=1_000)
    """The most ALS settings to try on validation."""
    als: dict[str, float] = Field(default_factory=dict)
    """ALS settings to fix: factors, regularization, alpha, iterations."""


class ExperimentOptions(MetricOptions, RuleOptions, TuningOptions):
    """What `run` and `tune` share."""

    def item_columns(self) -> list[str]:
        return [*self.max_per, *([self.category] if self.category else [])]


class RunConfig(ExperimentOptions, TextOptions, _RunInputs):
    """The main job: from an interaction log to tuned slates."""


class _TuneInputs(Settings):
    candidates: Input
    """Your model's candidates: user, item and score."""
    truth: Input
    """Held-out events, which the model has not seen."""
    events: Input
    """The events that the model was trained on."""
    embeddings: Input
    """Item vectors."""
    out: Path | None = None
    """The run folder to write."""
    items: Input = None
    """A table of items, with titles or categories."""
    als_factors: bool = False
    """The embeddings are ALS factors fitted on --events, so correct targets for their bias."""


class TuneConfig(ExperimentOptions, _TuneInputs):
    """Tuning on another model's candidates."""


class _RerankInputs(Settings):
    candidates: Input
    embeddings: Input
    """Item vectors."""
    out: Path
    """The table of slates to write: .parquet, .csv, .tsv or .jsonl."""
    events: Input = None
    """The users' histories. Seen items are left out, and density gets its targets."""
    items: Input = None
    """A table of items, with the columns that caps and categories name."""
    category: str | None = None
    """The column of categories, for xquad and calibrated."""
    k: SlateLength | None = None
    """The length of a slate. By default 10, or what was tuned for."""
    method: str | None = None
    """density (the default), mmr, msd, dpp, ssd, cover, xquad, calibrated, or mine.py:Name."""
    diversity: float | None = None
    """From 0, the top k by score, to 1. By default 0.3."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Another of the method's fields, as in match=1."""
    tuned: Path | None = None
    """A run folder whose tuned re-ranker to apply."""
    refit: bool = False
    """With --tuned: count popularity, trends, targets and prices anew from these inputs."""
    save_tuned: Path | None = None
    """With --refit: a folder to store the refitted re-ranker in, as for a request handler."""
    explain: bool = False
    """Add each slot's original rank, gain and effect on density, and any rule that is not met."""


class RerankConfig(EventOptions, StreamOptions, RuleOptions, _RerankInputs):
    """Re-ranking candidates with one setting."""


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
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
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
