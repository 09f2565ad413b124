"""One user of a run folder, read from its tables alone."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.experiment.details.story import Item, outcome, steps_of, tell, unknown_list

_KEYS = ("request", "user")


def stored_story(folder: Path, summary: dict[str, Any], column: str, wanted: str) -> dict[str, Any]:
    """`column` is `user` or `request`. A user with several requests is shown by the last."""
    try:
        return _story(folder, steps_of(summary), column, wanted) | outcome(summary)
    except (pl.exceptions.PolarsError, FileNotFoundError) as error:
        raise InputError(f"{folder} is damaged, or lacks a table ({error})") from None


def _story(folder: Path, steps: list[str], column: str, wanted: str) -> dict[str, Any]:
    some = _as_text(_scan(folder, "slates").head(100).collect())
    keys = [name for name in _KEYS if name in some]
    for table in ("slates", "other_slates", "recommendations") if column in keys else ():
        if len(found := _rows(folder, table, column, [wanted])):
            break
    else:
        raise unknown_list(column, wanted, some.select(keys))
    own = found.select(keys).row(-1, named=True)
    key = (keys[0], [own[keys[0]]])
    lists = {"delivered": _ranked(_rows(folder, "recommendations", *key))}
    if table == "recommendations":
        raise InputError(
            f"the {column} {wanted!r} was not in the test, and the release that made {folder} kept "
            "only test users' lists before and after; run it again to look up everyone"
        )
    found = found.filter(pl.col(keys[0]) == own[keys[0]])
    lists |= {name: _ranked(found.filter(system=name)) for name in (*steps, "history")}
    if table == "slates":
        pool = _rows(folder, "candidates", *key)
        past = _rows(folder, "train", "user", [own.get("user")])
        if "timestamp" in past and "timestamp" in pool and pool["timestamp"].count():
            past = past.filter(pl.col("timestamp") < pool["timestamp"].max())
        lists |= {"pool": _ranked(pool), "history": past["item"].to_list()}
        lists["liked"] = _rows(folder, "truth", *key)["item"].to_list()
    return own | tell(lists, partial(_describe, folder))


def _describe(folder: Path, items: list[str]) -> Iterator[Item]:
    """A folder of format 1 has its titles with the vectors, and no categories."""
    known: dict[str, dict[str, Any]] = {item: {} for item in items}
    for table in ("embeddings", "item_names"):
        for row in _rows(folder, table, "item", items).to_dicts():
            known[row["item"]] |= row
    width = max(len(row.get("vector") or [0]) for row in known.values())
    for item, row in known.items():
        vector = np.array(row.get("vector") or [0] * width, np.float32)
        labels, value = row.get("categories") or [], row.get("value") or 0
        yield Item(row.get("title") or item, labels, vector, value)


def _scan(folder: Path, table: str) -> pl.LazyFrame:
    return pl.scan_parquet(folder / f"{table}.parquet", glob=False)


def _rows(folder: Path, table: str, column: str, wanted: list[Any]) -> pl.DataFrame:
    """The rows whose id reads as one of these; none, where a run had no need of the table."""
    if (
        table in ("other_slates", "item_names", "train")
        and not (folder / f"{table}.parquet").exists()
    ):
        return pl.DataFrame(schema={"item": pl.String})
    frame = _scan(folder, table)
    text = pl.col(column).cast(pl.String)
    if frame.collect_schema()[column].is_float():
        text = text.str.strip_suffix(".0")
    return _as_text(
        frame.filter(text.is_in(pl.Series(wanted, dtype=pl.String).implode())).collect()
    )


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(Ids(frame[name]).text for name in (*_KEYS, "item") if name in frame)


def _ranked(rows: pl.DataFrame) -> list[str]:
    return rows.sort("rank")["item"].to_list()
