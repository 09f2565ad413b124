"""Experiment settings. Each field is a flag, a TOML key and a Python argument of one name."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field

from recsys.base.errors import InputError
from recsys.base.limits import MAX_CANDIDATES
from recsys.base.settings import Input, Settings, SlateLength
from recsys.data.options import EventOptions

Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]
Share = Annotated[float, Field(ge=0, le=1)]


class TuningOptions(Settings):
    k: SlateLength = 10
    """The length of a slate."""
    maximize: Names = ()
    """A metric to maximise while keeping NDCG. By default, all five headline metrics together."""
    keep: Share = 0.98
    """The share of the base's value that the other metrics must keep."""
    method: Names = ()
    """A re-ranker to try. By default, all."""
    trials: int = Field(120, ge=1, le=100_000)
    """The number of settings to try, over all methods."""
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
    protocol: Literal["auto", "global-time", "user-time", "random", "leave-last-out"] = "auto"
    """How to split the events. 'auto' cuts at two global times where the data allows."""
    pool: int = Field(100, ge=1, le=MAX_CANDIDATES)
    """The number of candidates for each user; raised to 2k if it is below k."""
    als_trials: int = Field(14, ge=1, le=1_000)
    """The most ALS settings to try on validation."""
    als: dict[str, float] = Field(default_factory=dict)
    """ALS settings to fix: factors, regularization, alpha, iterations."""


class RunConfig(EventOptions, TuningOptions, _RunInputs):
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


class TuneConfig(EventOptions, TuningOptions, _TuneInputs):
    """Tuning on another model's candidates."""


Config = TypeVar("Config", bound=Settings)


def load_config(kind: type[Config], path: str | Path | None, **overrides: Any) -> Config:
    """A TOML file's settings under `overrides`. Paths in the file start from its folder."""
    if path is None:
        return kind(**overrides)
    file = Path(path).expanduser()
    try:
        stored = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{file} is not a readable TOML config: {error}") from None
    stored = {key.replace("-", "_"): value for key, value in stored.items()}
    for key in (*kind.input_fields(), "out"):
        if isinstance(stored.get(key), str):
            stored[key] = file.parent / Path(stored[key]).expanduser()
    return kind(**stored | overrides)
