"""Single users of a result: any one by id, and a few examples."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.experiment.details.story import Item, outcome, steps_of, tell, unknown_list
from recsys.experiment.pipeline.result import Result

# Percentiles of density, where high is narrow.
_PERCENTILES = (90, 75, 25, 10)
_LEAST_HISTORY, _MOST_ROWS = 5, 20


def example_users(result: Result) -> list[dict[str, Any]]:
    """Picked by their histories, or else by today's slates; never by their results."""
    reference = result.test.reference
    today = 1 - np.asarray(result.evaluation.values["base"]["ild"], np.float64)
    density: Doubles = today if reference.history is None else reference.history_density
    eligible = ~np.isnan(density)
    if reference.history is not None:
        settled = eligible & (reference.own_history.lengths >= _LEAST_HISTORY)
        eligible = settled if settled.any() else eligible
    if not len(known := np.flatnonzero(eligible)):
        return []
    rows = known[np.argsort(density[known], kind="stable")]
    picked = {int(rows[len(rows) * at // 100]): at for at in _PERCENTILES}
    stories: list[dict[str, Any]] = [
        tested_story(result, row) | {"percentile": at} for row, at in picked.items()
    ]
    return [one | {side: one[side][:_MOST_ROWS] for side in ("before", "after")} for one in stories]


def story_of(result: Result, column: str, wanted: str) -> dict[str, Any]:
    """`column` is `user` or `request`. A user with several requests is shown by the last."""
    for lists, story in ((result.slates, tested_story), (result.untested, _story)):
        keys = _keys(lists["base"])
        if column in keys and len(rows := (keys[column] == wanted).arg_true()):
            return story(result, rows[-1])
    raise unknown_list(column, wanted, _keys(result.slates["base"]))


def tested_story(result: Result, row: int) -> dict[str, Any]:
    reference, steps = result.test.reference, steps_of(result.summary)
    lists = {name: result.slates[name] for name in steps}
    lists |= {"liked": reference.held_out, "pool": result.test.plain.candidates}
    lists |= {} if reference.history is None else {"history": reference.own_history}
    return _story(result, row, lists)


def _story(result: Result, row: int, lists: dict[str, ItemLists] | None = None) -> dict[str, Any]:
    own = {
        name: of_all.take(np.array([row])) for name, of_all in (lists or result.untested).items()
    }
    if result.recommendations is not None:
        own["delivered"] = result.recommendations.for_keys(own["base"].key_ids)

    def describe(items: list[str]) -> Iterator[Item]:
        ids = Ids(pl.Series(items, dtype=pl.String))
        table, space = item_table(result, ids), result.test.batch.space.for_items(ids)
        return map(
            Item, table["title"], table["categories"].to_list(), space.vectors, table["value"]
        )

    named = {name: one.item_ids.take(one.items).text.to_list() for name, one in own.items()}
    return _keys(own["base"]).row(0, named=True) | tell(named, describe) | outcome(result.summary)


def item_table(result: Result, ids: Ids) -> pl.DataFrame:
    """`item`, `title`, a list of `categories`, and `value`, which is 0 where there is none."""
    reference, titles = result.test.reference, result.content.titles(ids)
    frame = pl.DataFrame({"item": ids.values, "title": ids.text if titles is None else titles})
    none = pl.lit([], pl.List(pl.String))
    frame = frame.with_columns(categories=none, value=0.0)
    if reference.value is not None and reference.catalogue is not None:
        values = np.nan_to_num(reference.catalogue.numbers(reference.value, ids))
        frame = frame.with_columns(value=pl.Series(values, dtype=pl.Float64))
    if reference.category is None:
        return frame
    labels = reference.labels.for_keys(ids)
    pairs = pl.DataFrame({"row": labels.users, "name": labels.item_ids.text.gather(labels.items)})
    lists = pairs.group_by("row").agg("name")
    rows = pl.DataFrame({"row": np.arange(len(ids), dtype=labels.users.dtype)})
    names = rows.join(lists, on="row", how="left", maintain_order="left")["name"]
    return frame.with_columns(categories=pl.lit(names).fill_null(none))


def _keys(lists: ItemLists) -> pl.DataFrame:
    """Each list's `user` and `request` as text, of those that it has."""
    return pl.DataFrame({name: Ids(ids).text for name, ids in lists.key_columns().items()})
