"""The features' names. Kernels fill one (features, entries) matrix, with its rows in this order."""

from recsys.base.limits import MAX_CANDIDATES
from recsys.base.settings import Settings

GEOMETRY = ("centroid", "recent", "pool", "last", "nearest", "nearest_3", "close_share")
TOGETHER = ("together", "together_recent", "together_best")
OF_ITEMS = ("popularity", "trend_fast", "trend_slow", "disliked", "repeated")
OF_USERS = (
    *("history_length", "history_density", "pool_density"),
    *("history_popularity", "history_trend", "history_repeats"),
)
HAD = ("had", "had_often", "had_lately", "had_lately_share")
RELATIVE = ("centroid", "recent", "nearest_3", "popularity", "together")
NAMES = (
    *(*GEOMETRY, *TOGETHER, *OF_ITEMS, *OF_USERS, *HAD, "popularity_gap"),
    *(f"{name}_z" for name in RELATIVE),
    *("score_share", "fused", "score_z", "log_rank"),
)
"""Two rows for each further score follow, and then those of the side spaces."""
OF_REPEATS = ("repeated", "history_repeats", *HAD)
SCORE_PREFIX = "score_"


class Reach(Settings):
    """How far the features look. The defaults are those of files of format 1."""

    head: int = MAX_CANDIDATES
    """Z-scores are against this many best-scored candidates, however deep the pool is."""
    nearest: int = 128
    """Each candidate is compared with this many of the history's latest items."""
    together: int = 512
    """This many of the latest items count for co-occurrence."""
    brief_sides: bool = False
    """Whether a side space gives only the directions of those latest items."""


def source_names(source: str) -> tuple[str, str]:
    return f"{source}_z", f"{source}_log_rank"


def side_names(side: str, reach: Reach) -> tuple[str, ...]:
    return tuple(f"{side}_{name}" for name in (GEOMETRY[:2] if reach.brief_sides else GEOMETRY))
