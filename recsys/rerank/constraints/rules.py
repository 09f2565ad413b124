"""Business rules: all that a slate must meet, and the column that gives each item's value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from recsys.base.arrays import Mask
from recsys.base.errors import InputError
from recsys.base.notices import Remark, notify
from recsys.data.ids import Ids
from recsys.data.items.catalogue import Catalogue
from recsys.data.lists import ItemLists
from recsys.data.policy import ShowPolicy
from recsys.data.scoped import ScopedItems
from recsys.io.loading.shown import BLOCKED_COLUMNS, PINNED_COLUMNS, load_shown
from recsys.io.tables.columns import Column
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import read_table
from recsys.rerank.constraints.caps import Cap
from recsys.rerank.constraints.constraint import EachLabel, OneLabel
from recsys.rerank.constraints.feasibility import refuse_impossible
from recsys.rerank.constraints.minimums import MOST_MINIMUMS, Minimum
from recsys.rerank.constraints.options import RuleOptions
from recsys.rerank.constraints.shares import ExposureShare
from recsys.rerank.constraints.spacing import Spacing

# The settings that are plain values, and so are stored as JSON.
_PLAIN = ("max_per", "at_least", "apart", "exposure_share", "value", "shown_half_life")
# A pool needs more than a minimum asks for, to leave a choice under the other rules.
_CHOICE = 3


class Rules:
    """Business rules for any re-ranker. The arguments are named like the command line's flags.

        Rules(max_per={"brand": 2}, apart={"brand": 2}, at_least="supplier=small:2@5",
              exposure_share="supplier=local:0.2", pin={1: "A7"}, block=["B2"], value="margin")

    `pinned`, `blocked` and `shown` are tables, for single users or requests. Where rules conflict,
    the later of these gives way: blocks, caps, pins, minimums, spacing, exposure shares.
    """

    def __init__(self, reading: ReadOptions | None = None, /, **fields: Any) -> None:
        given = RuleOptions(**fields)
        self._settings = given.model_dump(include=set(_PLAIN), exclude_defaults=True)
        self.max_per, self.value = given.max_per, given.value
        self.half_life = given.shown_half_life
        self.caps = [Cap(*rule) for rule in given.max_per.items()]
        self.spacings = [Spacing(*rule) for rule in given.apart.items() if rule[1] > 1]
        minimums, shares = (
            map(Minimum.parse, given.at_least),
            map(ExposureShare.parse, given.exposure_share),
        )
        self.minimums = list({(rule.group, rule.within): rule for rule in minimums}.values())
        self.shares = list({rule.group: rule for rule in shares}.values())
        if len(self.minimums) > MOST_MINIMUMS:
            raise InputError(f"there can be {MOST_MINIMUMS} minimums, not {len(self.minimums)}")
        self.pinned = _listed(given.pin.values(), given.pin) + _read(
            given.pinned, reading, PINNED_COLUMNS
        )
        self.blocked = _listed(given.block) + _read(given.blocked, reading, BLOCKED_COLUMNS)
        self.shown = _read(given.shown, reading)
        if (self.pinned.coded(self.pinned.item_ids)[1] < 1).any():
            raise InputError("every pinned item needs a rank of 1 or more")

    @classmethod
    def of(cls, options: RuleOptions) -> "Rules | None":
        """The rules among a command's settings, if there are any."""
        fields = {name: getattr(options, name) for name in RuleOptions.model_fields}
        rules = cls(options if isinstance(options, ReadOptions) else None, **fields)
        return rules if rules.binding or rules.value else None

    @property
    def each_label(self) -> list[EachLabel]:
        return [*self.caps, *self.spacings]

    @property
    def one_label(self) -> list[OneLabel]:
        return [*self.minimums, *self.shares]

    @property
    def binding(self) -> bool:
        """Whether anything here constrains a slate. A column of values alone does not."""
        return any((self.each_label, self.one_label, self.pinned, self.blocked, self.shown))

    @property
    def label_columns(self) -> list[str]:
        return list(dict.fromkeys(rule.column for rule in (*self.each_label, *self.one_label)))

    @property
    def columns(self) -> list[str]:
        """All that the items table must have: labels, and the values."""
        return list(dict.fromkeys([*self.label_columns, *([self.value] if self.value else [])]))

    @property
    def item_ids(self) -> Ids:
        """The items that are pinned, blocked or shown somewhere."""
        return self.pinned.item_ids.union(self.blocked.item_ids).union(self.shown.item_ids)

    def policy(self, given: ShowPolicy) -> ShowPolicy:
        """With these blocks and shown items."""
        return replace(given, blocked=self.blocked, shown=self.shown, half_life=self.half_life)

    def merged(self, later: "Rules") -> "Rules":
        """Both sets of rules; the later wins where they differ."""
        ours, theirs = self._settings, later._settings
        settings = ours | theirs
        for name in ours.keys() & theirs.keys():
            if isinstance(ours[name], dict | tuple):
                both = ours[name], theirs[name]
                settings[name] = both[0] | both[1] if isinstance(both[0], dict) else sum(both, ())
        pins, blocks = self.pinned + later.pinned, self.blocked + later.blocked
        return Rules(**settings, pinned=pins, blocked=blocks, shown=self.shown + later.shown)

    def each(self) -> dict[str, "Rules"]:
        """Each rule alone, by its wording. Blocks are not among them: they shape the pool."""
        one = partial(Rules, value=self.value)
        alone = {str(rule): one(max_per={rule.column: rule.most}) for rule in self.caps}
        alone |= {"pinned items": one(pinned=self.pinned)} if self.pinned else {}
        alone |= {str(rule): one(at_least=rule.key) for rule in self.minimums}
        alone |= {str(rule): one(apart={rule.column: rule.apart}) for rule in self.spacings}
        return alone | {str(rule): one(exposure_share=rule.key) for rule in self.shares}

    def wanted_in_pool(self, catalogue: Catalogue, ids: Ids, k: int) -> list[tuple[Mask, int]]:
        """For each minimum and share: which of these items serve it, and how many a pool needs."""
        allowed = self._allowed(ids)
        return [
            (rule.members(catalogue, ids) & allowed, int(np.ceil(_CHOICE * rule.demand(k)[0])))
            for rule in self.one_label
        ]

    def check(self, catalogue: Catalogue | None, k: int) -> None:
        """Refuse what no slate could meet."""
        if catalogue is None or not (self.one_label or self.spacings):
            return
        rows, ranks = self.pinned.coded(catalogue.ids)
        pins = {int(ranks[at]): int(rows[at]) for at in self.pinned.for_everyone}
        allowed = self._allowed(catalogue.ids)
        pins = {rank: row for rank, row in pins.items() if row < 0 or allowed[row]}
        refuse_impossible(self.each_label, self.one_label, catalogue, allowed, pins, k)

    def warn_of_unknown(self, *sources: Ids | None) -> None:
        """A mistyped pin would be shown to users, and a mistyped block would hold nothing back."""

        def unknown(ids: Ids) -> list[str]:
            found = np.any([known.locate(ids) >= 0 for known in sources if known], axis=0)
            return ids.take(np.flatnonzero(~found)).values.to_list() if len(ids) else []

        if pinned := unknown(self.pinned.item_ids):
            notify(Remark(f"Pinned, but not among the known items: {pinned[:3]}."))
        for word, listed in (("blocked", self.blocked), ("shown", self.shown)):
            if 0 < len(absent := unknown(listed.item_ids)) == len(listed.item_ids):
                notify(Remark(f"No {word} item is a known one: {absent[:3]}."))

    def tables(self) -> dict[str, pl.DataFrame]:
        """The pins, blocks and shown items, as tables that the options of these names take."""
        found = {}
        for name, listed in (
            ("pinned", self.pinned),
            ("blocked", self.blocked),
            ("shown", self.shown),
        ):
            columns = listed.table.to_dict()
            numbers = columns.pop("number")
            columns["timestamp" if name == "shown" else "rank"] = (
                numbers.cast(pl.Datetime("us")) if name == "shown" else numbers
            )
            if listed:
                filled = {key: own for key, own in columns.items() if own.null_count() < len(own)}
                found[name] = pl.DataFrame(filled)
        return found

    def to_stored(self) -> tuple[dict[str, Any], dict[str, pl.DataFrame]]:
        """As JSON and tables. What was shown belongs to one moment, and is not stored."""
        pins = self.pinned.table.to_dict()
        pins["rank"] = pins.pop("number")
        return {"rules": self._settings}, {"pins": pl.DataFrame(pins), "blocks": self.blocked.table}

    @classmethod
    def from_stored(
        cls, content: Mapping[str, Any], tables: Mapping[str, pl.DataFrame]
    ) -> Self | None:
        if "rules" not in content and "max_per" not in content:
            return None
        settings = content["rules"] if "rules" in content else {"max_per": content["max_per"]}
        pins = ScopedItems.of(tables["pins"].to_dict() | {"number": tables["pins"]["rank"]})
        return cls(**settings, pinned=pins, blocked=ScopedItems.of(tables["blocks"].to_dict()))

    def __repr__(self) -> str:
        sizes = {"pins": self.pinned, "blocks": self.blocked, "shown": self.shown}
        counted = [f"{len(listed):,} {name}" for name, listed in sizes.items() if listed]
        named = [*map(str, (*self.each_label, *self.one_label)), *counted]
        return f"Rules({', '.join([*named, *([f'value {self.value!r}'] if self.value else [])])})"

    def _allowed(self, ids: Ids) -> Mask:
        allowed = np.ones(len(ids) + 1, np.bool_)
        allowed[ids.locate(self.blocked.ids_at(self.blocked.for_everyone))] = False
        return allowed[:-1]


def _listed(items: Any, ranks: Any = None) -> ScopedItems:
    columns = {"item": pl.Series([str(item) for item in items], dtype=pl.String)}
    return ScopedItems.of(columns | ({"number": pl.Series(list(ranks))} if ranks else {}))


def _read(
    source: Any, reading: ReadOptions | None, columns: Sequence[Column] | None = None
) -> ScopedItems:
    """Without `columns`, the table is of shown items, and may be slates as they were returned."""
    if source is None or isinstance(source, ScopedItems):
        return source or _listed([])
    source = source.to_frame() if isinstance(source, ItemLists) else source
    frame = read_table(source, columns, reading).frame if columns else load_shown(source, reading)
    if {"timestamp", "request", "user"} <= set(frame.columns):
        # Fatigue is the user's, whichever request the item was shown in.
        timed = pl.col("timestamp").is_not_null() & pl.col("user").is_not_null()
        frame = frame.with_columns(request=pl.when(~timed).then("request"))
    return ScopedItems.of(
        frame.rename({"rank": "number", "timestamp": "number"}, strict=False).to_dict()
    )
