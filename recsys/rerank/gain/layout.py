"""The features' names. Kernels fill one (features, entries) matrix, with its rows in this order."""

from recsys.base.limits import MAX_CANDIDATES
from recsys.base.settings import Settings

DIRECTIONS = ("centroid", "recent")
TOGETHER = ("together", "together_recent", "together_best")
OF_ITEMS = ("popularity", "trend_fast", "trend_slow", "disliked", "repeated")
OF_USERS = (
    *("history_length", "history_density"),
    *("history_popularity", "history_trend", "history_repeats"),
)
RELATIVE = ("centroid", "recent", "popularity", "together")
NAMES = (
    *(*DIRECTIONS, *TOGETHER, *OF_ITEMS, *OF_USERS, "popularity_gap"),
    *(f"{name}_z" for name in RELATIVE),
    *("score_share", "fused", "score_z", "log_rank"),
)
"""Two rows for each further score follow, and then any of the groups below that are wanted."""
HAD = ("had", "had_often", "had_lately", "had_lately_share")
POOL = ("pool", "pool_density")
"""They change with the pool's depth, so only a gain with no histories learns from them."""
NEAREST = ("last", "nearest", "nearest_3", "close_share", "nearest_3_z")
"""They cost the most and add nothing to the rest. Gains of format 1 and the export have them."""
OF_REPEATS = ("repeated", "history_repeats", *HAD)
SCORE_PREFIX = "score_"
FADE = 0.85
"""What each item of a history weighs, against the next one, in the features of recent taste."""


class Reach(Settings):
    """How far the features look. The defaults are those of files of format 1."""

    head: int = MAX_CANDIDATES
    """Z-scores are against this many best-scored candidates, however deep the pool is."""
    together: int = 512
    """This many of the latest items count for co-occurrence."""


def source_names(source: str) -> tuple[str, str]:
    return f"{source}_z", f"{source}_log_rank"
