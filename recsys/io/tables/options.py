"""The settings that say how to read a file when the file itself does not."""

from typing import Literal

from pydantic import field_validator

from recsys.base.settings import Settings


class ReadOptions(Settings):
    """Applies to all the files of a command. Columns go by header, or by position from 1."""

    user_column: str | None = None
    """The column of user ids."""
    request_column: str | None = None
    """The column of request ids, where a user may have several lists; or 'none' for one each."""
    item_column: str | None = None
    """The column of item ids."""
    timestamp_column: str | None = None
    """The column of event times, or 'none' to ignore times."""
    weight_column: str | None = None
    """The column of counts or quantities, or 'none' to ignore them."""
    rating_column: str | None = None
    """The column of ratings, or 'none' to ignore them."""
    relevance_column: str | None = None
    """The column of yes and no, or of grades, where 0 is not liked; or 'none' to ignore it."""
    event_column: str | None = None
    """The column of event types, such as view or refund, or 'none' to count all rows alike."""
    score_column: str | None = None
    """The column of candidates' scores, or 'none' to ignore them."""
    distance_column: str | None = None
    """The column to use in place of scores, where lower is better."""
    rank_column: str | None = None
    """The column of ranks, or 'none' to ignore them."""
    title_column: str | None = None
    """The column of item titles, or 'none' to ignore them."""
    encoding: str = "utf-8"
    """The encoding of text files that have no byte-order mark, such as windows-1252."""
    separator: str | None = None
    """What separates fields: one character, '::', 'tab' or 'space'. Found by default."""
    headerless: bool = False
    """Take a first line that names no known column as data, even if it holds no number."""
    decimal_mark: Literal["point", "comma"] | None = None
    """The decimal mark, where numbers such as 1,234 leave it open."""
    date_order: Literal["day-first", "month-first"] | None = None
    """The order of day and month, where dates such as 01/02/2024 leave it open."""
    time_unit: Literal["s", "ms", "us", "ns", "excel"] | None = None
    """The unit of numeric times; 'excel' is spreadsheet days. Judged by their size by default."""
    sheet: str | None = None
    """The sheet to read from a workbook that has several."""

    @field_validator("*", mode="before")
    @classmethod
    def _position_as_text(cls, value: object) -> object:
        return str(value) if type(value) is int else value

    @field_validator("encoding")
    @classmethod
    def _web_name(cls, value: str) -> str:
        """The decoder knows encodings by their web names, and Python users by these."""
        python_names = {"latin-1": "latin1", "utf-8-sig": "utf-8", "cp932": "shift_jis"}
        return python_names.get(value.lower().replace("_", "-"), value)

    @field_validator("separator")
    @classmethod
    def _spelled_separator(cls, value: str | None) -> str | None:
        if value is None:
            return None
        value = {"tab": "\t", "\\t": "\t", "space": " "}.get(value, value)
        if value != "::" and (len(value.encode()) != 1 or value in '"\r\n'):
            raise ValueError(f"use one ASCII character, '::', 'tab' or 'space', not {value!r}")
        return value
