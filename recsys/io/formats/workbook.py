"""Reading one sheet of a spreadsheet."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from recsys.base.errors import InputError
from recsys.io.tables.cells import Cells
from recsys.io.tables.columns import Column
from recsys.io.tables.layout import HEAD_ROWS, Rows, find_layout, has_decimal_commas
from recsys.io.tables.options import ReadOptions


def read_workbook(content: bytes, columns: Sequence[Column], options: ReadOptions) -> Cells:
    """Cells come as text, because a guessed type would turn `007` into 7 and `A7` into null."""
    import fastexcel

    def load(name: str, dtype: Literal["string", "float"]) -> pl.DataFrame:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    try:
        book = fastexcel.read_excel(content)
        names = [name for name in book.sheet_names if name == options.sheet] or book.sheet_names
        sheets = {name: load(name, "string") for name in names}
        name = _choose_sheet(sheets, columns, options)
        text, numbers = sheets[name], load(name, "float")
    except fastexcel.FastExcelError:
        raise InputError("this is a damaged workbook, or an archive to unpack first") from None

    rows = _first_rows(text)
    layout = find_layout(rows, columns, options)
    return Cells(
        layout.headers,
        lambda at: _unrounded(text.to_series(at), numbers.to_series(at)).slice(layout.skipped),
        lambda row: f"row {layout.skipped + row + 1}",
        headerless=layout.headerless,
        padded=True,
        from_text=True,
        decimal_commas=has_decimal_commas(rows),
    )


def _choose_sheet(
    sheets: dict[str, pl.DataFrame], columns: Sequence[Column], options: ReadOptions
) -> str:
    """The only sheet with content, or else the only one with the columns needed."""
    heads = {name: _first_rows(sheet) for name, sheet in sheets.items()}
    names = [name for name, rows in heads.items() if any(map(any, rows))]
    if not names:
        raise InputError("the sheet is empty")
    fitting = names
    if len(names) > 1:
        needed = [column for column in columns if column.required]
        layouts = {name: find_layout(heads[name], needed, options) for name in names}
        fitting = [name for name in names if layouts[name].recognised == len(needed)]
        if len(fitting) != 1 or options.sheet:
            listed = ", ".join(map(repr, names))
            raise InputError(f"the workbook has the sheets {listed}; choose one with --sheet")
    return fitting[0]


def _first_rows(sheet: pl.DataFrame) -> Rows:
    return [[(cell or "").strip() for cell in row] for row in sheet.head(HEAD_ROWS).rows()]


def _unrounded(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel rounds to nine decimals when it gives a number as text."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)
