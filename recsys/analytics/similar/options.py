"""The settings of "similar items" lists. This file stays light, because --help loads it."""

from typing import Any

from pydantic import Field

from recsys.base.limits import MAX_CANDIDATES
from recsys.base.settings import Input, Settings, Share, SlateLength
from recsys.io.tables.options import ReadOptions
from recsys.rerank.constraints.options import RuleOptions


class _Lists(Settings):
    embeddings: Input
    k: SlateLength = 10
    """The length of a list."""
    diversity: Share = 0.5
    """From 0, the nearest items, to 1, the most varied of the --pool nearest."""
    method: Any = "dpp"
    """The re-ranker: dpp, which shuns near copies, mmr, density, msd, ssd, cover, or
    mine.py:Name."""
    pool: int = Field(50, ge=1, le=MAX_CANDIDATES)
    """How many of the nearest items to choose from; at least 2k are taken."""
    items: Input = None
    """A table of items, with titles and the columns that rules name."""


class SimilarOptions(ReadOptions, RuleOptions, _Lists):
    """In a table of pins or blocks, the `user` is the item whose list it is."""

    @property
    def candidates(self) -> int:
        return max(self.pool, 2 * self.k)
