"""Turning a column into times: microseconds, in UTC where a zone is given."""

from datetime import datetime, timedelta
from typing import cast

import polars as pl

from recsys.data.series import on_all_cores
from recsys.io.tables.cells import BadCell, Notation
from recsys.io.tables.numbers import to_numbers, without_missing_marks

_TIME = pl.Datetime("us")
_MICROSECONDS = {"s": 10**6, "ms": 10**3, "us": 1, "excel": 86_400 * 10**6}
_EXCEL_DAY_OF_1970 = 25_569
_EXCEL_DAY_OF_2100 = 73_051
_YEAR_10000 = 253_402_300_800 * 10**6
_DAY_AND_MONTH = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d{2})\b"
_DATES = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"] + [
    date + year for year in ("%y", "%Y") for date in ("%d %B ", "%d-%B-", "%B %d, ", "%B %d ")
]
# A form without fractions comes first, because polars parses it faster.
_CLOCKS = [
    *(gap + clock for gap in " T" for clock in ("%H:%M:%S", "%H:%M:%S%.f", "%H:%M")),
    *("", " %I:%M:%S %p", " %I:%M %p"),
]
_FORMATS = [
    date + clock + zone
    for date in _DATES
    for clock in _CLOCKS
    for zone in (("", "%#z", " UTC") if "%H" in clock else ("",))
]


def to_times(values: pl.Series, notation: Notation) -> pl.Series:
    """Datetimes. Small numbers that are only an order become seconds, which keeps the order."""
    values = in_utc(values)
    if values.dtype == _TIME:
        return values
    if values.dtype in (pl.Datetime, pl.Date) or values.null_count() == len(values):
        return values.cast(_TIME)
    if values.dtype.is_numeric():
        return _from_numbers(values, notation)
    if values.dtype != pl.String:
        raise BadCell(values, values.is_not_null(), "is not a date or time")

    first = values.drop_nulls().head(1)
    if first.str.contains(r"^\d{4}-").all() and (format := _format_of(first)):
        times = _parse(values, format)
        if times.null_count() == values.null_count():
            return times
    text = without_missing_marks(values)
    if text.drop_nulls().head(1).str.contains(r"^[-+]?\d*[.,]?\d+([eE][-+]?\d+)?$").all():
        numbers = text.cast(pl.Int64, strict=False)
        if numbers.null_count() > text.null_count():
            numbers = to_numbers(text, notation)
        return _from_numbers(numbers, notation)
    return _from_dates(text, notation)


def in_utc(values: pl.Series) -> pl.Series:
    """Without a zone. The ticks are in UTC already, and polars knows only some zones."""
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        return values.to_physical().cast(pl.Datetime(values.dtype.time_unit))
    return values


def with_clock(dates: pl.Series, clock: pl.Series) -> pl.Series:
    """Bare dates plus times of day; unchanged if `clock` is something else, such as seconds."""
    if clock.dtype not in (pl.String, pl.Time) or (dates.dt.truncate("1d") != dates).any():
        return dates
    text = clock.dt.to_string("%T%.f") if clock.dtype == pl.Time else without_missing_marks(clock)
    # A spreadsheet gives a time of day the date of its day zero.
    text = text.str.replace(r"^1899-12-3[01] ", "")
    if not text.drop_nulls().head(1).str.contains(r"^\d\d?:\d\d").any():
        return dates
    try:
        since_midnight = to_times("1970-01-01 " + text, Notation()) - datetime(1970, 1, 1)
    except BadCell as bad:
        at = pl.int_range(len(clock), eager=True) == bad.row
        raise BadCell(clock, at, "is not a time of day; write it like 18:30:00") from None
    return dates + since_midnight.fill_null(timedelta(0))


def _from_numbers(numbers: pl.Series, notation: Notation) -> pl.Series:
    whole = numbers.dtype.is_integer()
    numbers = numbers if whole else numbers.cast(pl.Float64).fill_nan(None)
    low, high = cast(float, numbers.min() or 0), cast(float, numbers.max() or 0)
    size, unit = max(-low, high), notation.time_unit
    for format, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M", 10**4), ("%Y%m%d%H%M%S", 10**6)):
        fits = unit is None and low >= 1900_01_01 * scale and high < 2100_01_01 * scale
        if unit == format or (fits and (whole or (numbers % 1 == 0).all())):
            times = _parse(numbers.cast(pl.Int64, strict=False).cast(pl.String), format)
            if times.null_count() == numbers.null_count():
                notation.time_unit = format
                return times
            if unit == format:
                raise BadCell(numbers, times.is_null() & numbers.is_not_null(), "is not a date")
    if unit is None:
        unit = notation.time_unit = _unit_by_size(low, size)
        if 5e8 < low < 3e9 and size > 5e11:
            problem = f"looks like seconds, and others like {unit}; use one unit, or --time-unit"
            raise BadCell(numbers, numbers < 3e9, problem)
    limit = 2**63 - 1 if unit == "ns" else _YEAR_10000 / _MICROSECONDS[unit]
    if size > limit:
        beyond = numbers.cast(pl.Float64).abs() >= float(limit)
        raise BadCell(numbers, beyond, f"is too large for a time in {unit}; check --time-unit")

    numbers = numbers.cast(pl.Int64) if whole else numbers
    if unit == "excel":
        # Days as floats are a few microseconds off, and spreadsheets count milliseconds.
        numbers, unit = ((numbers - _EXCEL_DAY_OF_1970) * 86_400_000).round(), "ms"
    ticks = numbers // 1000 if unit == "ns" else numbers * _MICROSECONDS[unit]
    return (ticks if whole else ticks.round().cast(pl.Int64)).cast(_TIME)


def _unit_by_size(low: float, size: float) -> str:
    """A wrong guess changes the dates, but never their order."""
    if low >= _EXCEL_DAY_OF_1970 and size < _EXCEL_DAY_OF_2100:
        return "excel"
    # Each unit gets the dates from 1973 to 5138, and seconds also all that is smaller.
    return "s" if size < 1e11 else "ms" if size < 1e14 else "us" if size < 1e17 else "ns"


def _from_dates(written: pl.Series, notation: Notation) -> pl.Series:
    text = _year_first(written, notation)
    times = pl.Series(dtype=_TIME).extend_constant(None, len(text))
    # One export may mix forms, such as a bare date for midnight.
    while (unread := times.is_null() & text.is_not_null()).any():
        format = _format_of(text.filter(unread).head(1))
        if format is None:
            raise BadCell(
                written,
                unread,
                "is not a date or time; write it like 2024-01-31 18:30:00, "
                "or ignore times with --timestamp-column none",
            )
        times = times.zip_with(~unread, _parse(text, format))
    return times


def _year_first(text: pl.Series, notation: Notation) -> pl.Series:
    """Rewrite dates like 31/01/2024 as 2024-01-31."""
    parts = text.str.extract_groups(_DAY_AND_MONTH).struct.unnest()
    first, second = (parts[group].cast(pl.Int8, strict=False) for group in "13")
    if first.null_count() == len(text):
        return text
    date_order = notation.date_order
    if date_order is None and (short := text.str.contains(r"^\d\d-\d\d-\d\d\b")).any():
        problem = "may have the year first; write years in four digits, or set --date-order"
        raise BadCell(text, short, f"{problem} if the year is last")
    if (first > 12).any():
        date_order = "day-first"
    elif (second > 12).any():
        date_order = "month-first"
    elif date_order is None:
        # Nobody puts the month first in a date with dots.
        open_to_both = (first != second) & (parts["2"] != ".")
        if open_to_both.any():
            problem = "may have the day or the month first; set --date-order"
            raise BadCell(text, open_to_both, f"{problem} to day-first or month-first")
    notation.date_order = date_order
    order = "${4}-${1}-${3}" if date_order == "month-first" else "${4}-${3}-${1}"
    rewritten = text.str.replace(_DAY_AND_MONTH + ",?", order)
    return rewritten.str.replace(r"^([0-6]\d-)", "20${1}").str.replace(r"^([7-9]\d-)", "19${1}")


def _format_of(sample: pl.Series) -> str | None:
    return next((format for format in _FORMATS if not _parse(sample, format).has_nulls()), None)


def _parse(text: pl.Series, format: str) -> pl.Series:
    parsed = pl.first().str.to_datetime(format, time_unit="us", strict=False, cache=False)
    times = on_all_cores(text, parsed.dt.replace_time_zone(None))
    # %Y also takes two digits, and reads 24 as the year 24. Databases do write 0001 for "never".
    if (ancient := times < datetime(100, 1, 1)).any():
        return times.set((ancient & ~text.str.starts_with("00")).fill_null(False), None)
    return times
