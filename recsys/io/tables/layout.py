"""Finding the header among a table's first rows, or naming the columns of one that has none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import multimode

from recsys.base.errors import InputError
from recsys.io.tables.columns import Column
from recsys.io.tables.matching import known_keys
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.vocabulary import header_key

HEAD_ROWS = 60
_NUMBER_OR_DATE = re.compile(r"[-+]?\.?\d[\d.,:/ TZeE+-]*")
_TIME = re.compile(r"([5-9]\d{8}|\d{10,})(\.\d*)?|\d+[-/.]\d+[-/.]\d+.*")
_GRADE = re.compile(r"-?\d{1,2}")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """What the columns are called, and how many rows come before the data."""

    headers: list[str]
    skipped: int
    recognised: int = 0
    """How many of the columns asked for the header names."""

    @property
    def headerless(self) -> bool:
        return self.skipped == 0


def find_layout(rows: Rows, columns: Sequence[Column], options: ReadOptions) -> Layout:
    """The header is the row that names most of `columns`. Cells come stripped."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = max(multimode(count for count in filled if count), default=0)
    full = [at for at, count in enumerate(filled) if count >= usual]
    first_data = next((at for at in full if _has_number(rows[at])), len(rows))

    if not usual:
        raise InputError(f"there is no table in the first {HEAD_ROWS} rows")

    wanted = [known_keys(column, options) for column in columns]
    best, most = 0, 0
    for at, row in enumerate(rows):
        keys = {header_key(cell) for cell in row if len(cell) < 100}
        named = sum(1 for known in wanted if keys & known)
        # One known word proves little: a film may be called "Product", a title row "Item".
        plausible = named > 1 or (at <= first_data and 2 * filled[at] >= usual)
        if named > most and plausible and not _has_number(row[:1]):
            best, most = at, named
    if most:
        return Layout(list(rows[best]), best + 1, most)
    if any(column.kind == "vector" for column in columns) and _numbers_dimensions(rows[0]):
        return Layout([rows[0][0] or "item", *rows[0][1:]], 1)
    if full[0] != first_data and not options.headerless:
        return Layout(list(rows[full[0]]), full[0] + 1)
    return Layout(_conventional_headers([row for row in rows if any(row)], columns), 0)


def has_decimal_commas(rows: Rows) -> bool:
    """Whether any cell is a number like 4,5."""
    return any(re.fullmatch(r"-?\d+,\d\d?", cell) for row in rows for cell in row)


def _numbers_dimensions(row: Sequence[str]) -> bool:
    """Whether this is the header pandas gives a matrix: 0, 1, 2, perhaps after a blank."""
    cells = list(row[1:] if row and not row[0] else row)
    return len(cells) > 2 and cells == [str(at) for at in range(len(cells))]


def is_number(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell))


def _has_number(row: Sequence[str]) -> bool:
    return any(map(is_number, row))


def _conventional_headers(rows: Rows, columns: Sequence[Column]) -> list[str]:
    asked = {column.name for column in columns}
    width = max(multimode(len(row) for row in rows), default=0)
    rows = [row for row in rows if len(row) == width]
    if "vector" in asked:
        names = ["item"] if "item" in asked else []
        names += ["vector"] if width == len(names) + 1 else [f"d{at}" for at in range(width)]
    elif "user" not in asked:
        names = ["item", "title", "genres"]
    elif width == 6 and all(map(_is_of_trec_run, rows)):
        names = ["user", "Q0", "item", "rank", "score", "system"]
    elif width == 4 and _looks_like_qrels(rows):
        names = ["user", "subtopic", "item", "relevance"]
    elif width > 2 and all(_TIME.fullmatch(row[2]) for row in rows):
        names = ["user", "item", "timestamp"]
    else:
        value = next((name for name in ("rating", "score", "rank") if name in asked), "weight")
        names = ["user", "item", value, "timestamp"]
    return (names + [""] * width)[:width]


def _is_of_trec_run(row: Sequence[str]) -> bool:
    """Topic, Q0, document, rank, score and the system's name."""
    return row[1].upper() == "Q0" or (row[1] == "0" and row[3].isdecimal() and is_number(row[4]))


def _looks_like_qrels(rows: Rows) -> bool:
    """Topic, 0 or a subtopic, document and grade; not user, item, rating and time."""
    if not all(re.fullmatch(r"Q0|\d{1,3}", row[1]) and _GRADE.fullmatch(row[3]) for row in rows):
        return False
    rated = all(re.fullmatch(r"(\d|10)([.,]\d+)?", row[2]) for row in rows)
    grades = {int(row[3]) for row in rows}
    if all(row[1] in ("0", "Q0") for row in rows):
        return True
    return max(grades) <= 4 and not (rated and len(grades) == len(rows))
