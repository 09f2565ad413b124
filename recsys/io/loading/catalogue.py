"""Reading a table of items."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from recsys.base.errors import InputError
from recsys.base.notices import Notice, notify
from recsys.data.ids import Ids
from recsys.data.items.catalogue import MOST_CATEGORIES, Catalogue, commonest_per
from recsys.io.tables.cells import Cells
from recsys.io.tables.columns import CATEGORY, ITEM, TITLE, Column
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source, opened, table_of
from recsys.io.tables.vocabulary import bare_header, header_key


@dataclass(frozen=True)
class UnnamedItems(Notice):
    table: str
    count: int

    def __str__(self) -> str:
        return f"{self.table}: {self.count:,} rows without an item id are left out."


def read_catalogue(
    source: Source | Catalogue,
    columns: Sequence[str] = (),
    options: ReadOptions | None = None,
    *,
    numbers: Sequence[str] = (),
    find_category: bool = False,
) -> Catalogue:
    """`columns` as text and `numbers` as numbers; with `find_category`, also any such column.

    An item with several rows, as in a log of orders, gets each column's commonest value.
    """
    if isinstance(source, Catalogue):
        if {*columns, *numbers} <= set(source.fields.columns):
            return source
        source = source.fields
    options, wanted = options or ReadOptions(), item_columns(columns, numbers)
    with opened(source, wanted, options) as (cells, name):
        category = _category_header(cells) if find_category else None
        table = None
        if category:
            # A column that nobody asked for must not stop the reading.
            with suppress(InputError):
                table = table_of(cells, name, item_columns([*columns, category], numbers), options)
        table = table or table_of(cells, name, wanted, options)
    if unnamed := table.frame["item"].null_count():
        notify(UnnamedItems(table.name, unnamed))
    frame = commonest_per("item", table.frame)
    if frame.is_empty():
        raise InputError(f"{table.name} has no items")
    catalogue = Catalogue(Ids(frame["item"]), frame)
    if category is None or category not in frame:
        return catalogue
    if 2 <= len(catalogue.labels(category).item_ids) <= MOST_CATEGORIES:
        return replace(catalogue, category=category)
    asked = category in (*columns, *numbers)
    return catalogue if asked else replace(catalogue, fields=frame.drop(category))


def load_catalogue(
    items: Source | Catalogue | None,
    columns: Sequence[str],
    reading: ReadOptions,
    *,
    numbers: Sequence[str] = (),
    find_category: bool = False,
) -> Catalogue | None:
    """`read_catalogue`, for a command whose table of items is optional."""
    if items is not None:
        return read_catalogue(items, columns, reading, numbers=numbers, find_category=find_category)
    for name in (*columns, *numbers):
        raise InputError(f"the column {name!r} needs a table of items: give --items, or items=")
    return None


def item_columns(names: Sequence[str], numbers: Sequence[str] = ()) -> list[Column]:
    """The id, any title, `names` as text, and `numbers`."""
    if "item" in (*names, *numbers):
        raise InputError("'item' is the id column, so it cannot be text or a category too")
    wanted = {"title": TITLE.optional()} | {name: Column(name, "text") for name in names}
    return [ITEM, *(wanted | {name: Column(name, "number") for name in numbers}).values()]


def _category_header(cells: Cells) -> str | None:
    headers = {header_key(header): bare_header(header) for header in cells.headers}
    keys = map(header_key, (CATEGORY.name, *CATEGORY.spellings))
    return next((headers[key] for key in keys if key in headers), None)
