"""Where candidates come from. This file stays light, because --help loads it."""

from typing import Annotated

from pydantic import Field

from recsys.base.limits import MAX_CANDIDATES
from recsys.base.settings import Settings


class SourceOptions(Settings):
    pool: int = Field(100, ge=1, le=MAX_CANDIDATES)
    """The number of candidates for each user; raised to 2k if it is below k."""
    text_share: Annotated[float, Field(ge=0, le=0.9)] = 0
    """The share of candidates to take from text neighbours, which may have no interactions."""
    als_trials: int = Field(18, ge=1, le=1_000)
    """The most ALS settings to try on validation."""
    als: dict[str, float] = Field(default_factory=dict)
    """ALS settings to fix: factors, regularization, alpha, iterations."""
