"""Several tables of events as one, though their columns and types of id may differ."""

from dataclasses import replace

import polars as pl

from recsys.data.ids import Ids
from recsys.io.tables.read import Table


def stack_events(tables: list[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    first, frames = tables[0], [table.frame for table in tables]
    for name in ("user", "item"):
        if len({frame.schema[name] for frame in frames}) > 1:
            texts = [Ids(frame[name]).text for frame in frames]
            # The events' own type is kept if it can hold the others' ids as they are written.
            typed = [text.cast(first.frame.schema[name], strict=False) for text in texts]
            exact = all(Ids(ids).text.equals(text) for ids, text in zip(typed, texts, strict=True))
            columns = zip(frames, typed if exact else texts, strict=True)
            frames = [frame.with_columns(ids) for frame, ids in columns]
    # A table that only lists items means that all of them are liked.
    fillers: dict[str, pl.Expr] = {}
    for column in (column for frame in frames for column in frame):
        if column.name != "timestamp" or column.name in first.frame:
            once = column.name in ("weight", "relevance")
            fillers.setdefault(column.name, pl.lit(1.0 if once else column.max()))
    filled = [
        frame.select(name if name in frame else fillers[name].alias(name) for name in fillers)
        for frame in frames
    ]
    headers = {name: at for table in tables[::-1] for name, at in table.headers.items()}
    stacked = pl.concat(filled, how="vertical_relaxed")
    return replace(first, frame=stacked, headers=headers)
