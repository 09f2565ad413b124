"""Parsing delimited text: CSV, TSV, `::`, RecBole and TREC files."""

import csv
import io
import mmap
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

import polars as pl

from recsys.base.errors import InputError
from recsys.io.tables.cells import Cells
from recsys.io.tables.columns import Column
from recsys.io.tables.layout import HEAD_ROWS, Layout, Rows, find_layout, has_decimal_commas
from recsys.io.tables.matching import match_columns
from recsys.io.tables.options import ReadOptions

_SEPARATORS = ("::", "\t", ";", ",", "|")
# Parsers take one character, so ASCII's unit separator stands in for "::".
_STAND_IN = "\x1f"
# A piece this small stays in the processor's cache from one search to the next.
_CACHED_BYTES = 1 << 18


def read_delimited(
    head: str,
    rest: Iterator[str],
    utf8_file: Path | None,
    columns: Sequence[Column],
    options: ReadOptions,
) -> Cells:
    """Parse the text `head` + `rest`, which `utf8_file`, if given, holds byte for byte."""
    # The csv module's own limit, 128 kB a field, is below a long document.
    csv.field_size_limit(2**31 - 1)
    separator = options.separator or _find_separator(head, columns, options)
    rows, line_ends = _first_rows(head, separator)
    layout = find_layout(rows, columns, options)
    skipped_lines = line_ends[layout.skipped - 1] if layout.skipped else 0
    schema = {str(at): pl.String() for at in range(len(layout.headers))}
    # polars would keep the quotes in `a, "b"`.
    regular = f'{separator} "' not in head
    decimal_commas = separator == ";" or has_decimal_commas(rows)

    @cache
    def text() -> str:
        return _simplify(head + "".join(rest), separator)

    frame, padded = None, True
    plain = regular and separator not in ("::", " ") and not re.search("\r[^\n]", head)
    if utf8_file and plain and not _has_escaped_quotes(utf8_file):
        typed = schema | _plain_number_types(rows, layout, decimal_commas, columns, options)
        frame = _parse_regular(utf8_file, separator, skipped_lines, typed)
        padded = frame is None or _may_be_padded(utf8_file, separator)
    if frame is None:
        if regular:
            frame = _parse_regular(text().encode(), separator, skipped_lines, schema)
        if frame is None:
            frame = _parse_irregular(text(), separator, skipped_lines, len(schema))
    if separator == "\t" and _joined_by_bare_quotes(frame, text, skipped_lines):
        frame = _parse_irregular(text(), separator, skipped_lines, len(schema), quoted=False)

    def place(row: int) -> str:
        above = frame.head(row).select(pl.col(pl.String).str.count_matches("\n").sum())
        return f"line {skipped_lines + row + 1 + sum(map(sum, above.rows()))}"

    return Cells(
        layout.headers,
        frame.to_series,
        place,
        headerless=layout.headerless,
        padded=padded,
        from_text=True,
        untyped=True,
        decimal_commas=decimal_commas,
    )


def _joined_by_bare_quotes(
    frame: pl.DataFrame, text: Callable[[], str], skipped_lines: int
) -> bool:
    """Whether quotes in a tab-separated file were only characters, yet were taken to pair up.

    A value that really holds a tab or a line end leaves a line with the wrong number of fields.
    """
    cells = (column for column in frame if column.dtype == pl.String)
    spanning = max((column.str.contains("[\t\n]").sum() for column in cells), default=0)
    if not spanning:
        return False
    lines = text().split("\n")[skipped_lines:]
    return sum(line.count("\t") != frame.width - 1 for line in lines if line) < spanning


def _has_escaped_quotes(utf8_file: Path) -> bool:
    with utf8_file.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        # One byte is found much faster than two.
        return (first := data.find(b"\\")) >= 0 and data.find(b'\\"', first) >= 0


def _doubled_quotes(text: str, separator: str) -> str:
    r"""Spark writes a quote inside a quoted field as \", and a backslash there as \\."""
    edge = rf"[^\n{re.escape(separator)}]"
    field = re.compile(rf'"(?<!{edge}")(?:[^"\\]++|\\["\\])*+"(?!{edge})')

    def doubled(found: re.Match[str]) -> str:
        return "\\".join(part.replace('\\"', '""') for part in found[0].split("\\\\"))

    # In a standard file, "C:\dir\" is a whole field; it does not match, and is left as it is.
    escaped = any('\\"' in found[0][:-1] for found in field.finditer(text))
    return field.sub(doubled, text) if escaped else text


def _may_be_padded(utf8_file: Path, separator: str) -> bool:
    """Searching a file's bytes is faster than checking its ids."""
    # The last two bytes occur in the UTF-8 of no-break and wide spaces.
    signs = [sign for sign in (b" ", b"'", b"\t", b"\xa0", b"\x80") if sign != separator.encode()]
    with utf8_file.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        starts = range(0, len(data), _CACHED_BYTES)
        return any(data.find(sign, at, at + _CACHED_BYTES) >= 0 for at in starts for sign in signs)


def _find_separator(head: str, columns: Sequence[Column], options: ReadOptions) -> str:
    """The separator that reveals most known headers, and then splits lines most evenly."""

    def merit(separator: str) -> tuple[bool, int, float]:
        rows, _ = _first_rows(head, separator)
        layout = find_layout(rows, columns, options)
        widths = Counter(len(row) for row in rows if any(row))
        even = widths[len(layout.headers)] / max(widths.total(), 1)
        if len(layout.headers) < 2 or (not layout.recognised and even <= 0.5):
            return False, 0, 0.0
        return True, layout.recognised, even

    merits = {separator: merit(separator) for separator in _SEPARATORS if separator in head}
    if any(splits for splits, _, _ in merits.values()):
        return max(merits, key=merits.__getitem__)
    # Spaces also occur inside values, so they count only if they split every line alike.
    return " " if merit(" ")[2] == 1 else ","


def _simplify(text: str, separator: str) -> str:
    """The text with one kind of line end and of quoting, and one character between fields."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if separator == " ":
        return re.sub(r"[ \t]{2,}|\t", " ", re.sub(r"(?m)^[ \t]+|[ \t]+$", "", text))
    if separator == "::":
        return text.replace("::", _STAND_IN)
    return _doubled_quotes(text, separator) if '\\"' in text else text


def _first_rows(head: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, stripped, and the line on which each ends."""
    text = io.StringIO(_simplify(head, separator))
    reader = csv.reader(text, delimiter=separator.replace("::", _STAND_IN), skipinitialspace=True)
    rows, line_ends = [], []
    for row in islice(reader, HEAD_ROWS):
        rows.append([cell.strip() for cell in row])
        line_ends.append(reader.line_num)
    return rows, line_ends


def _plain_number_types(
    rows: Rows,
    layout: Layout,
    decimal_commas: bool,
    columns: Sequence[Column],
    options: ReadOptions,
) -> dict[str, pl.DataType]:
    """The columns that can be parsed straight to numbers, which is much faster than casting."""
    types: dict[str, pl.DataType] = {}
    found = match_columns(layout.headers, columns, options, layout.headerless)
    as_text = {at for column in found if column.kind in ("id", "text") for at in found[column]}
    point_is_decimal = not decimal_commas and options.decimal_mark != "comma"
    for column, places in found.items():
        for at in set(places) - as_text:
            sample = [row[at] for row in rows[layout.skipped :] if at < len(row) and row[at]]
            if column.kind == "time":
                if all(map(str.isdecimal, sample)):
                    types[str(at)] = pl.Int64()
            elif point_is_decimal and (column.kind in ("number", "rank") or len(places) > 1):
                types[str(at)] = pl.Float64()
    return types


def _parse_regular(
    source: Path | bytes, separator: str, skipped_lines: int, schema: Mapping[str, pl.DataType]
) -> pl.DataFrame | None:
    """The rows, or None if polars finds anything irregular."""
    # Every column is parsed: given a subset, polars overlooks extra fields and stray quotes.
    with suppress(pl.exceptions.PolarsError):
        return pl.read_csv(
            source,
            has_header=False,
            separator=separator.replace("::", _STAND_IN),
            quote_char=None if separator == "::" else '"',
            skip_lines=skipped_lines,
            schema=schema,
            truncate_ragged_lines=False,
            glob=False,
        )
    return None


def _parse_irregular(
    text: str, separator: str, skipped_lines: int, width: int, quoted: bool = True
) -> pl.DataFrame:
    """The slow way, which accepts inch marks and spare separators, and can name a bad line."""
    reader = csv.reader(
        islice(io.StringIO(text), skipped_lines, None),
        delimiter=separator.replace("::", _STAND_IN),
        quoting=csv.QUOTE_MINIMAL if quoted and separator != "::" else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    schema = {str(at): pl.String for at in range(width)}
    batches, rows, line = [], [], skipped_lines + 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"line {line} has {len(row)} fields where the table has {width}; put quotes "
                    f"around values that hold {separator!r}, or set --separator"
                )
            rows.append(row[:width] + [""] * (width - len(row)))
            line = skipped_lines + reader.line_num + 1
            if len(rows) == 100_000:
                batches.append(pl.DataFrame(rows, schema, orient="row"))
                rows = []
    except csv.Error:
        # Tab-separated files often have no quoting, and then a quote is just a character.
        if separator == "\t" and quoted:
            return _parse_irregular(text, separator, skipped_lines, width, quoted=False)
        raise InputError(
            f"line {line} has a quote that does not close at the end of its field; "
            'enclose the whole value in quotes and write those inside it as ""'
        ) from None
    return pl.concat([*batches, pl.DataFrame(rows, schema, orient="row")])
