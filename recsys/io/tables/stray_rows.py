"""Rows of a typed or exported table that are not data: a second header, totals or markup."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from recsys.base.notices import Notice, notify
from recsys.io.tables.cells import Cells
from recsys.io.tables.columns import Column
from recsys.io.tables.layout import HEAD_ROWS, is_number

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totaal|totale|итого|合計):?", re.I)
_MARKUP = re.compile(r"(```|~~~)\w*|[:+]?---[-:+]*")

Found = Mapping[Column, list[int]]


@dataclass(frozen=True)
class StrayRows(Notice):
    table: str
    what: str
    example: str
    count: int

    def __str__(self) -> str:
        more = f", as are {self.count - 1:,} more like it" if self.count > 1 else ""
        return f"{self.table}: {self.example} {self.what} and is left out{more}."


def without_stray_rows(cells: Cells, found: Found, name: str) -> Cells:
    """Leaves them out with a warning."""
    if not cells.from_text:
        return cells
    kinds = {
        "repeats the header": _headers(cells, found),
        "holds totals": _totals(cells, found),
        "is a Markdown fence or rule": _markup(cells, found),
    }
    if not (stray := [row for rows in kinds.values() for row in rows]):
        return cells
    for what, rows in kinds.items():
        if rows:
            notify(StrayRows(name, what, cells.place(rows[0]), len(rows)))
    kept = pl.int_range(len(cells.column(0)), eager=True)
    kept = kept.filter(~kept.is_in(stray))
    return replace(
        cells,
        column=lambda at: cells.column(at).gather(kept),
        place=lambda row: cells.place(kept[row]),
    )


def _headers(cells: Cells, found: Found) -> list[int]:
    """Files that were joined end to end have a header each, and perhaps a byte-order mark."""
    columns = {places[0]: cells.column(places[0]) for places in found.values()}
    if cells.headerless or any(values.dtype != pl.String for values in columns.values()):
        return []
    rows = None
    for at, values in columns.items():
        header = cells.headers[at]
        if rows is None:
            rows = values.str.contains(header, literal=True).arg_true()
        rows = rows.filter(values.gather(rows).str.strip_chars(' \t"\ufeff') == header)
    return [] if rows is None else rows.to_list()


def _markup(cells: Cells, found: Found) -> list[int]:
    """Rows at either end with only a code fence, or the dashes that underline a header."""
    columns = [cells.column(at) for at in {0, *(places[0] for places in found.values())}]
    count = len(columns[0])
    ends = sorted({*range(min(2, count)), *range(max(0, count - HEAD_ROWS), count)})
    rows = zip(*(values.gather(ends).to_list() for values in columns), strict=True)
    texts = ([str(cell).strip() for cell in row if cell not in (None, "")] for row in rows)
    return [
        at for at, row in zip(ends, texts, strict=True) if row and all(map(_MARKUP.fullmatch, row))
    ]


def _totals(cells: Cells, found: Found) -> list[int]:
    """A last row of a label and numbers, which lacks a name or has a word among numbered ids."""
    named = [found[column][0] for column in found if column.kind in ("id", "text")]
    if not named:
        return []
    tails = {at: cells.column(at).tail(HEAD_ROWS) for at in named}
    texts = zip(*(tail.to_list() for tail in tails.values()), strict=True)
    rows = [["" if cell is None else str(cell).strip() for cell in row] for row in texts]
    filled = [at for at, row in enumerate(rows) if any(row)]
    if len(filled) < 2:
        return []
    last, above = rows[filled[-1]], [rows[at] for at in filled[:-1]]
    words = [at for at, cell in enumerate(last) if cell and not is_number(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(last[words[0]]):
        return []
    if all(last) and not all(is_number(row[words[0]]) for row in above):
        return []
    return [len(cells.column(named[0])) - len(rows) + filled[-1]]
