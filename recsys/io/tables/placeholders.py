"""Ids such as NA or guest, which may stand for nobody, or may be somebody's."""

import re
from collections import Counter

import numpy as np
import polars as pl

_WORDS = (
    r"(?i)^(#?n/?a|<na>|nan|null|\(null\)|nil|none|\\n|undefined|missing|\(not set\)|-|\?|-1|"
    r"(user[ _-]?)?(no|guest|anon|anonymous|unknown|unregistered|\[?deleted\]?|default)"
    r"([ _-]?(user|customer|id))?|not[ _-]?logged[ _-]?in|logged[ _-]?out|0{8}-[0-]+)$"
)
# The first id is often the busiest, so a number needs more evidence than a word.
_NUMBERS = r"^(0+|-?9{3,}|-99?)$"
_LEAST_ROWS, _MOST_KEPT = 5, 20


def frequent_ids(ids: pl.Series, step: int = 1) -> Counter[str]:
    """The rows of the commonest ids, where each of `ids` stands for `step` rows."""
    if ids.dtype in (pl.Int32, pl.Int64):  # Several times faster.
        values, counts = np.unique(ids.drop_nulls().to_numpy(), return_counts=True)
        top = np.argsort(-counts, kind="stable")[:_MOST_KEPT]
        commonest = list(zip(values[top].tolist(), counts[top].tolist(), strict=True))
    else:
        commonest = Counter(ids.drop_nulls().to_list()).most_common(_MOST_KEPT)
    return Counter({str(name): rows * step for name, rows in commonest if rows > 1 or step == 1})


def placeholders_among(counts: Counter[str]) -> tuple[str, ...]:
    """Those that are spelt like one, and have far more rows than the busiest ordinary id."""
    factors = {
        name: 2 if re.match(_WORDS, name) else 10 if re.match(_NUMBERS, name) else 0
        for name in counts
    }
    busiest = max((rows for name, rows in counts.items() if not factors[name]), default=0)
    return tuple(
        name
        for name, rows in counts.items()
        if busiest and factors[name] and rows >= _LEAST_ROWS and rows > factors[name] * busiest
    )
