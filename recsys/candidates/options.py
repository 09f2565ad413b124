"""Where candidates come from. This file stays light, because --help loads it."""

from typing import Annotated, Literal

from pydantic import Field

from recsys.base.limits import MAX_CANDIDATES
from recsys.base.settings import Settings, as_tuple

SourceName = Literal["als", "knn", "ease", "trending", "text", "own"]


class SourceOptions(Settings):
    source: Annotated[tuple[SourceName, ...], as_tuple] = ()
    """A source of candidates; repeat it for several. By default, all that suit the inputs."""
    pool: int | None = Field(None, ge=1, le=MAX_CANDIDATES)
    """The number of candidates for each user; raised to 2k if it is below k. By default 200, or
    100 with one source or over 100,000 users."""
    text_share: Annotated[float, Field(ge=0, le=0.9)] = 0
    """The share of candidates to take from text neighbours, which may have no interactions."""
    als_trials: int = Field(18, ge=1, le=1_000)
    """The most ALS settings to try on validation."""
    als: dict[str, float] = Field(default_factory=dict)
    """ALS settings to fix: factors, regularization, alpha, iterations."""
