"""Business rules: caps on categories and brands, pinned positions and blocked items."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from recsys.base.arrays import Indices, Offsets, plain
from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.data.catalogue import Catalogue
from recsys.data.ids import Ids, as_series
from recsys.data.lists import ItemLists, group_rows
from recsys.io.loading.lists import rank_table
from recsys.io.tables.columns import ITEM, RANK, USER
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Table, read_table
from recsys.rerank.constraints.options import RuleOptions
from recsys.rerank.constraints.pins import PinIndex, Pins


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

    def warn_of_unknown(self, *sources: Ids | None) -> None:
        """A mistyped pin would be shown to users, and a mistyped block would hold nothing back."""

        def unknown(table: pl.DataFrame) -> tuple[pl.Series, int]:
            ids = Ids(table["item"].unique(maintain_order=True))
            found = np.any([known.locate(ids) >= 0 for known in sources if known], axis=0)
            return ids.values.filter(~found), len(ids)

        if len(pinned := unknown(self.pins)[0]):
            log.warning("Pinned, but not among the known items: %s.", pinned.head(3).to_list())
        blocked, count = unknown(self.blocks)
        if 0 < len(blocked) == count:
            log.warning("No blocked item is a known one: %s.", blocked.head(3).to_list())

    def admit(self, candidates: ItemLists) -> ItemLists:
        """The candidates with the pinned items, at their user's lowest score, and none blocked."""
        if len(self.pins):
            candidates = _with_items(candidates, self._pins.of(candidates.key_ids))
        if not len(self.blocks):
            return candidates
        everyone, single = self._blocked
        allowed = candidates.where((everyone.locate(candidates.item_ids) < 0)[candidates.items])
        return allowed.without(single) if len(single) else allowed

    def pin_table(self, candidates: ItemLists, k: int) -> Indices:
        """(users, k): the item pinned to each position, or -1. No rows if nothing is pinned."""
        table = np.full((len(candidates) if len(self.pins) else 0, k), -1, np.int32)
        if len(self.pins):
            pins = self._pins.of(candidates.key_ids)
            pins = pins.where(pins.ranks <= k)
            pins = pins.last_of_each(pins.items)
            table[pins.rows, pins.ranks - 1] = candidates.item_ids.locate(pins.ids)[pins.items]
        return table

    def cap_groups(self, items: Ids, catalogue: Catalogue) -> tuple[Offsets, Indices, Indices]:
        """Each item's groups over all capped columns, as offsets and entries, and their caps."""
        owners, groups, caps = [], [], list[Indices]()
        for column, most in self.max_per.items():
            labels = catalogue.labels(column).for_keys(items)
            owners.append(labels.users)
            groups.append(labels.items + sum(map(len, caps)))
            caps.append(np.full(len(labels.item_ids), most, np.int32))
        offsets, order = group_rows(np.concatenate(owners), len(items))
        return offsets, plain(np.concatenate(groups)[order], np.int32), np.concatenate(caps)

    def unmet(self, slates: ItemLists, available: Offsets, k: int) -> list[tuple[int, str]]:
        """The slate's row and the problem, for each slate cut short and each pin not in place."""
        short = np.flatnonzero(slates.lengths < np.minimum(available, k))
        problems = [(row, "caps left the slate short") for row in short.tolist()]
        if not len(self.pins):
            return problems
        pins = self._pins.of(slates.key_ids)
        rows, ranks, shown = pins.rows, pins.ranks, np.append(slates.items, -2)
        entries = np.where(ranks <= slates.lengths[rows], slates.offsets[rows] + ranks - 1, -1)
        missed = pins.where(shown[entries] != slates.item_ids.locate(pins.ids)[pins.items])
        return problems + [
            (int(row), f"{pins.ids[item]} is not at rank {rank}")
            for row, item, rank in zip(missed.rows, missed.items, missed.ranks, strict=True)
        ]

    @cached_property
    def _pins(self) -> PinIndex:
        return PinIndex(self.pins)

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


def _with_items(lists: ItemLists, pins: Pins) -> ItemLists:
    """The lists with each pinned item put last, unless it is there already."""
    offsets, order = group_rows(pins.rows, len(lists))
    lowest, filled = np.zeros(len(lists), np.float32), lists.lengths > 0
    if lists.values is not None:
        lowest[filled] = np.minimum.reduceat(lists.values, lists.offsets[:-1][filled])
    scores = np.repeat(lowest, np.diff(offsets))
    return lists.extended(ItemLists(offsets, pins.items[order], scores, lists.key_ids, pins.ids))
