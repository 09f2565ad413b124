"""Reading tables that name items for a user or a request: shown, blocked or pinned ones."""

import polars as pl

from recsys.base.errors import InputError
from recsys.io.tables.columns import ANY_REQUEST, ITEM, RANK, TIMESTAMP, USER
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source, read_table

BLOCKED_COLUMNS = (ANY_REQUEST, USER.if_there(), ITEM)
PINNED_COLUMNS = (*BLOCKED_COLUMNS, RANK)
SHOWN_COLUMNS = (ANY_REQUEST, USER, ITEM, TIMESTAMP.if_there())


def load_shown(source: Source, options: ReadOptions | None = None) -> pl.DataFrame:
    """`item`, with `user` or `request` or both, and `timestamp` if there is one."""
    table = read_table(source, SHOWN_COLUMNS, options)
    nobody = pl.all_horizontal(pl.col("^(user|request)$").is_null())
    if unnamed := len(table.frame.filter(nobody | pl.col("item").is_null())):
        raise InputError(
            f"{table.name}: {unnamed:,} rows do not say what was shown, or to whom; "
            "fill those cells, or delete the rows"
        )
    return table.frame
