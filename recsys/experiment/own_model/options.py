"""The settings of `tune` and `rerank`. This file stays light, because --help loads it."""

from pathlib import Path
from typing import Any

from pydantic import Field

from recsys.base.settings import Input, SlateLength
from recsys.batches.options import StreamOptions
from recsys.experiment.config import ExperimentOptions, SpaceOptions
from recsys.rerank.constraints.options import RuleOptions


class TuneConfig(ExperimentOptions, SpaceOptions):
    """Tuning on another model's candidates."""

    candidates: Input
    """Your model's candidates: user or request, item and score."""
    truth: Input
    """Held-out events, which the model has not seen, or relevance judgements."""
    events: Input = None
    """The events that the model was trained on. Search queries need none."""
    out: Path | None = None
    """The run folder to write."""
    als_factors: bool = False
    """The embeddings are ALS factors fitted on --events, so correct targets for their bias."""


class RerankConfig(StreamOptions, RuleOptions, SpaceOptions):
    """Re-ranking candidates with one setting."""

    candidates: Input
    out: Path
    """The table of slates to write: .parquet, .csv, .tsv or .jsonl."""
    embeddings: Input = None
    """Item vectors. By default those of --tuned, or else made from --events, --text or
    --category."""
    events: Input = None
    """The users' histories. Seen items are left out, and density gets its targets."""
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
