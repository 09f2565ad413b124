"""Business rules: caps on categories and brands, pinned positions and blocked items."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from recsys.base.arrays import Indices, Offsets, plain
from recsys.base.errors import InputError
from recsys.data.catalogue import Catalogue
from recsys.data.ids import Ids, as_series
from recsys.data.lists import ItemLists, group_rows
from recsys.data.loading import rank_table
from recsys.data.tables.columns import ITEM, RANK, USER
from recsys.data.tables.options import ReadOptions
from recsys.data.tables.read import Table, read_table
from recsys.rerank.options import RuleOptions


@dataclass(frozen=True, eq=False, init=False)
class Rules:
    """Rules for any re-ranker; the arguments are the fields of `RuleOptions`.

    `Rules(max_per={"brand": 2}, pin={1: "A7"}, block=["B2"])`. A pinned item is shown even if it
    is no candidate or was seen. Blocks and caps outrank pins, and a cap leaves a slate short
    rather than be broken.
    """

    max_per: dict[str, int]
    pins: pl.DataFrame
    """`user`, `item` and `rank`, with ids as text. A null user means everyone."""
    blocks: pl.DataFrame

    def __init__(self, reading: ReadOptions | None = None, /, **fields: Any) -> None:
        given = RuleOptions(**fields)
        pins = [_table(item=list(given.pin.values()), rank=list(given.pin))]
        blocks = [_table(item=list(given.block))]
        for tables, source, columns in (
            (pins, given.pinned, (USER.optional(), ITEM, RANK)),
            (blocks, given.blocked, (USER.optional(), ITEM)),
        ):
            if source is not None:
                tables.append(_table(**read_table(source, columns, reading).frame.to_dict()))
        vars(self).update(max_per=given.max_per, pins=pl.concat(pins), blocks=pl.concat(blocks))
        if not self.pins.select((pl.col("rank").fill_null(0) >= 1).all()).item():
            raise InputError("every pinned item needs a rank of 1 or more")

    @classmethod
    def of(cls, options: RuleOptions) -> "Rules | None":
        """The rules among a command's settings, if there are any."""
        fields = {name: getattr(options, name) for name in RuleOptions.model_fields}
        rules = cls(options if isinstance(options, ReadOptions) else None, **fields)
        return rules if rules.max_per or len(rules.pins) or len(rules.blocks) else None

    def merged(self, later: "Rules") -> "Rules":
        """Both sets of rules; the later wins where they differ."""
        pins, blocks = pl.concat([self.pins, later.pins]), pl.concat([self.blocks, later.blocks])
        return Rules(max_per=self.max_per | later.max_per, pinned=pins, blocked=blocks)

    def admit(self, candidates: ItemLists) -> ItemLists:
        """The candidates with the pinned items, at their user's lowest score, and none blocked."""
        if len(self.pins):
            candidates = _with_items(candidates, self._pins_of(candidates.user_ids))
        everyone, single = self._blocked
        blocked = (everyone.locate(candidates.item_ids) >= 0)[candidates.items]
        return candidates.where(~blocked).without(single) if len(self.blocks) else candidates

    def pin_table(self, candidates: ItemLists, k: int) -> Indices:
        """(users, k): the item pinned to each position, or -1. No rows if nothing is pinned."""
        table = np.full((len(candidates) if len(self.pins) else 0, k), -1, np.int32)
        if len(self.pins):
            pins = self._pins_of(candidates.user_ids).filter(pl.col("rank") <= k)
            pins = pins.unique(["row", "item"], keep="last", maintain_order=True)
            item_ids, items = Ids.encode(pins["item"])
            at = pins["row"].to_numpy(), pins["rank"].to_numpy() - 1
            table[at] = candidates.item_ids.locate(item_ids)[items]
        return table

    def cap_groups(self, items: Ids, catalogue: Catalogue) -> tuple[Offsets, Indices, Indices]:
        """Each item's groups over all capped columns, as offsets and entries, and their caps."""
        owners, groups, caps = [], [], list[Indices]()
        for column, most in self.max_per.items():
            labels = catalogue.labels(column).for_users(items)
            owners.append(labels.users)
            groups.append(labels.items + sum(map(len, caps)))
            caps.append(np.full(len(labels.item_ids), most, np.int32))
        offsets, order = group_rows(np.concatenate(owners), len(items))
        return offsets, plain(np.concatenate(groups)[order], np.int32), np.concatenate(caps)

    def unmet(self, slates: ItemLists, available: Offsets, k: int) -> pl.DataFrame:
        """`user` and `problem` for each pin that is not in place, and each slate cut short."""
        pins = self._pins_of(slates.user_ids)
        rows, ranks = pins["row"].to_numpy(), pins["rank"].to_numpy()
        item_ids, items = Ids.encode(pins["item"])
        shown = np.append(slates.items, -2)
        entries = np.where(ranks <= slates.lengths[rows], slates.offsets[rows] + ranks - 1, -1)
        missed = pins.filter(shown[entries] != slates.item_ids.locate(item_ids)[items])
        short = np.flatnonzero(slates.lengths < np.minimum(available, k))
        problems = pl.concat(
            [
                missed.select("row", problem=pl.format("{} is not at rank {}", "item", "rank")),
                pl.DataFrame({"row": short}).with_columns(
                    problem=pl.lit("caps left the slate short")
                ),
            ]
        )
        return problems.select(
            user=slates.user_ids.values.gather(problems["row"]), problem="problem"
        )

    def _pins_of(self, users: Ids) -> pl.DataFrame:
        """`row`, `item` and `rank` for these users. A user's own pin outranks a general one."""
        rows = pl.DataFrame({"row": np.arange(len(users)), "user": users.text})
        general = rows.drop("user").join(
            self.pins.filter(pl.col("user").is_null()), how="cross", maintain_order="left_right"
        )
        own = self.pins.join(rows, on="user", maintain_order="left")
        both = pl.concat([part.select("row", "item", "rank") for part in (general, own)])
        return both.unique(["row", "rank"], keep="last", maintain_order=True)

    @cached_property
    def _blocked(self) -> tuple[Ids, ItemLists]:
        general = self.blocks.filter(pl.col("user").is_null())["item"].unique()
        own = self.blocks.drop_nulls("user").select("user", "item").unique(maintain_order=True)
        return Ids(general), rank_table(Table(own, "the blocked items", {}))


def _table(**columns: Any) -> pl.DataFrame:
    def text(values: Any) -> pl.Series:
        series = values if isinstance(values, pl.Series) else as_series(map(str, values))
        return Ids(series).text

    frame = pl.DataFrame({"item": text(columns["item"])})
    users = text(columns["user"]) if "user" in columns else pl.lit(None, pl.String)
    ranks = (
        pl.Series(columns["rank"]).cast(pl.Int64) if "rank" in columns else pl.lit(None, pl.Int64)
    )
    return frame.with_columns(user=users, rank=ranks).drop_nulls("item")


def _with_items(lists: ItemLists, additions: pl.DataFrame) -> ItemLists:
    """The lists with `item` put last in list `row`, unless it is there already."""
    added_ids, added = Ids.encode(additions["item"])
    offsets, order = group_rows(plain(additions["row"], np.int32), len(lists))
    lowest, filled = np.zeros(len(lists), np.float32), lists.lengths > 0
    if lists.values is not None:
        lowest[filled] = np.minimum.reduceat(lists.values, lists.offsets[:-1][filled])
    scores = np.repeat(lowest, np.diff(offsets))
    return lists.extended(ItemLists(offsets, added[order], scores, lists.user_ids, added_ids))
