"""The columns that users name: their gaps, their true and false, and two values to compare."""

from typing import Any

import polars as pl

from recsys.base.errors import InputError
from recsys.base.notices import Remark, notify
from recsys.io.tables.read import Table

_TRUTH = dict.fromkeys(("1", "true", "yes", "y"), True)
_TRUTH |= dict.fromkeys(("0", "false", "no", "n"), False)


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """Without its name, since polars takes one such as * or ^a.*$ for a pattern."""
    return frame[name].alias("")


def filled(table: Table, names: list[str]) -> pl.DataFrame:
    """The rows that have all these columns, with their `_row` numbers from 1."""
    present = pl.all_horizontal(column_of(table.frame, name).is_not_null() for name in names)
    frame = table.frame.with_row_index("_row", 1).filter(present)
    if dropped := len(table.frame) - len(frame):
        lacking = " or ".join(name for name in names if table.frame[name].has_nulls())
        notify(Remark(f"{table.name}: {dropped} rows without {lacking} are left out."))
    if frame.is_empty():
        raise InputError(f"{table.name} has no row with {', '.join(names)}")
    return frame


def as_truth(written: pl.Series) -> tuple[pl.Series, pl.Series]:
    """True, false or null, and which cells could be read so."""
    text = written.alias("").cast(pl.String).str.to_lowercase()
    text = text.str.strip_suffix(".0").replace("nan", None)
    truth = text.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
    return truth, truth.is_not_null() | text.is_null()


def matches(values: pl.Series, wanted: Any) -> pl.Series:
    """Which values are the wanted one, whether that is given as a value or typed as text."""

    def spelled(value: Any) -> str:
        text = str(value).removesuffix(" 00:00:00").removesuffix(".0")
        return text.lower() if values.dtype == pl.Boolean else text

    values = values.alias("")
    if values.dtype == pl.String:
        return values == str(wanted)
    return values.is_in([each for each in values.unique() if spelled(each) == spelled(wanted)])


def pair_among(values: pl.Series, column: str, a: Any, b: Any) -> tuple[int, int]:
    """The places of the two that --compare names, among distinct values."""
    first, second = (matches(values, wanted).arg_true().to_list() for wanted in (a, b))
    if not first or not second or first == second:
        known = ", ".join(map(str, values.head(8)))
        raise InputError(
            f"--compare needs two values of {column!r}, such as {known}, not {a!r} and {b!r}"
        )
    return first[0], second[0]
