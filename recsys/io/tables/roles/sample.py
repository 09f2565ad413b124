"""What the first rows of a column look like."""

from typing import cast

import polars as pl

from recsys.io.tables.cells import Cells
from recsys.io.tables.numbers import as_flags, without_missing_marks
from recsys.io.tables.times import in_utc
from recsys.io.tables.vocabulary import event_weight

_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d{2,4}|\d\d?\.\d\d?\.\d{4}"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})([ T,]|$)"
)
# The years 1995 to 2039 in seconds, then in finer units, and written as 20240131.
_TIMES = [(8e8 * 1000**unit, 2.2e9 * 1000**unit) for unit in range(4)] + [(1970_01_01, 2040_01_01)]
# One wrong cell should be named as such, and not change what its column is taken for.
_MOST, _MOST_NUMBERS = 0.9, 0.6
_ENOUGH_REPEATS, _MOST_TYPES = 10, 1_000


class Sample:
    """Columns go by position. One that holds lists or raw bytes looks empty."""

    def __init__(self, cells: Cells) -> None:
        self.headers = cells.headers
        self._cells = cells
        self._heads: dict[int, pl.Series] = {}
        self._texts: dict[int, pl.Series] = {}

    def _head(self, at: int) -> pl.Series:
        if at not in self._heads:
            values = self._cells.first_rows(at)
            if isinstance(values.dtype, pl.BaseExtension):
                values = values.ext.storage()
            if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object, pl.Duration):
                values = pl.Series(dtype=pl.String).extend_constant(None, len(values))
            self._heads[at] = in_utc(values)
        return self._heads[at]

    def text(self, at: int) -> pl.Series:
        if at not in self._texts:
            self._texts[at] = without_missing_marks(self._head(at).cast(pl.String))
        return self._texts[at]

    def example(self, at: int) -> str:
        first = str(self.text(at).first(ignore_nulls=True))[:40]
        return first.removesuffix(".0") if self._head(at).dtype.is_float() else first

    def numbers(self, at: int) -> pl.Series | None:
        """The column's numbers, if that is what it holds."""
        if (values := self._head(at)).dtype.is_numeric():
            numbers = values.cast(pl.Float64).drop_nulls().drop_nans()
            return numbers if len(numbers) else None
        text = self.text(at).drop_nulls()
        return _as_numbers(text, _MOST_NUMBERS)

    def flags(self, at: int) -> pl.Series | None:
        """As `numbers`, with 1 for words such as "yes" and 0 for "no"."""
        return _as_numbers(as_flags(self.text(at).drop_nulls()), _MOST)

    def holds_dates(self, at: int) -> bool:
        return _most(self.text(at).drop_nulls().str.contains(_DATE))

    def holds_times(self, at: int) -> bool:
        """Dates, or numbers of the size that times have."""
        if (numbers := self.numbers(at)) is None:
            return self.holds_dates(at)
        return any(_most(numbers.is_between(*ends)) for ends in _TIMES)

    def event_weights(self, at: int) -> list[float | None]:
        """Of each distinct value, taken as a type of event; none if there are too many."""
        kinds = self.text(at).drop_nulls().unique()
        return [] if len(kinds) > _MOST_TYPES else [event_weight(kind) for kind in kinds]

    def describes(self, at: int, key: int) -> bool:
        """Whether the column plainly has one value for each user or item, as `key` names them."""
        pairs = pl.DataFrame({"key": self.text(key), "value": self.text(at)}).drop_nulls()
        keys = pairs["key"].n_unique()
        return len(pairs) - keys >= _ENOUGH_REPEATS and pairs.n_unique() == keys

    def steps(self, at: int, key: int) -> pl.Series:
        """How each number differs from the one before it under the same key."""
        numbers = self.text(at).str.replace(",", ".").cast(pl.Float64, strict=False)
        pairs = pl.DataFrame({"key": self.text(key), "value": numbers})
        return pairs.select(pl.col("value").diff().over("key")).to_series().drop_nulls()


def ends(numbers: pl.Series) -> tuple[float, float]:
    return cast(float, numbers.min()), cast(float, numbers.max())


def is_whole(numbers: pl.Series) -> bool:
    return bool((numbers % 1 == 0).all())


def is_rating_scale(numbers: pl.Series) -> bool:
    low, high = ends(numbers)
    return is_whole(numbers * 2) and low >= -1 and 3 < high <= 10


def _most(fits: pl.Series, share: float = _MOST) -> bool:
    return len(fits) > 0 and fits.sum() >= share * len(fits)


def _as_numbers(text: pl.Series, share: float) -> pl.Series | None:
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    return numbers.drop_nulls() if _most(numbers.is_not_null(), share) else None
