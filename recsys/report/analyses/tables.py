"""The analyses' frames as text."""

from typing import Any

import polars as pl

from recsys.report.terminal import print_table, say
from recsys.report.wording import is_known

_MOST_ROWS, _LONGEST_TEXT = 40, 48


def print_frame(title: str, frame: pl.DataFrame | None) -> None:
    """Text comes first."""
    if frame is None or frame.is_empty():
        return
    first, *rest = frame.columns
    text = [name for name in rest if frame[name].dtype in (pl.String, pl.List)]
    text = text if first == "delta" else [first, *text]
    order = [*text, *(name for name in frame.columns if name not in text)]
    shown = frame.head(_MOST_ROWS)
    rows = (
        [cell(row[name], name, name in text) for name in order]
        for row in shown.iter_rows(named=True)
    )
    print_table(title, order, rows, len(text))
    if hidden := len(frame) - len(shown):
        say(f"... and {hidden:,} more, listed by --json.")


def print_rows(title: str, rows: list[dict[str, Any]]) -> None:
    """With the columns in their own order."""
    cells = ([*map(cell, row.values())] for row in rows[:_MOST_ROWS])
    print_table(title, list(rows[0]), cells, len(rows[0]))
    if len(rows) > _MOST_ROWS:
        say(f"... and {len(rows) - _MOST_ROWS:,} more, listed by --json.")


def cell(value: Any, column: str = "", is_text: bool = False) -> str:
    if isinstance(value, list):
        return "\n".join(cell(entry, is_text=True) for entry in value)
    if value is None or (isinstance(value, float) and not is_known(value)):
        return "–"
    if isinstance(value, float) and not is_text:
        return f"{value:.4f}" if column in ("p_value", "p_adjusted") else f"{value:.3f}"
    text = str(value)
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "..."
