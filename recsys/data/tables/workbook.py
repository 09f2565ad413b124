"""Reading one sheet of a spreadsheet."""

from collections.abc import Sequence

from recsys.base.errors import InputError
from recsys.data.tables.cells import Cells
from recsys.data.tables.columns import Column
from recsys.data.tables.layout import HEAD_ROWS, find_layout
from recsys.data.tables.options import ReadOptions


def read_workbook(content: bytes, columns: Sequence[Column], options: ReadOptions) -> Cells:
    """Cells come as text, because a guessed type would turn `007` into 7 and `A7` into null."""
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        names = [options.sheet] if options.sheet in book.sheet_names else book.sheet_names
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in names
            if name
        ]
        sheets = [sheet for sheet in sheets if sheet.height]
        if not sheets:
            raise InputError("the sheet is empty")
        if len(sheets) > 1:
            listed = ", ".join(repr(sheet.name) for sheet in sheets)
            raise InputError(f"the workbook has the sheets {listed}; choose one with --sheet")
        frame = sheets[0].to_polars()
    except fastexcel.FastExcelError:
        raise InputError("this is a damaged workbook, or an archive to unpack first") from None

    rows = [[(cell or "").strip() for cell in row] for row in frame.head(HEAD_ROWS).rows()]
    layout = find_layout(rows, columns, options)
    return Cells(
        layout.headers,
        frame.slice(layout.skipped).to_series,
        lambda row: f"row {layout.skipped + row + 1}",
        layout.headerless,
        untyped=True,
    )
