"""What is known about items apart from their events: titles, text and categories."""

from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, Floats, offsets_of
from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists

MOST_CATEGORIES = 1_000


@dataclass(frozen=True, eq=False)
class Catalogue:
    ids: Ids
    fields: pl.DataFrame
    """A row for each id: the columns that were asked for, and `title` if there is one."""
    category: str | None = None
    """The field that was found to hold genres or categories, if one was looked for."""
    _labels: dict[str, ItemLists] = field(default_factory=dict, init=False, repr=False)

    def column(self, name: str, ids: Ids) -> pl.Series:
        """The column's value for each id; null for an item that is not here."""
        rows = self.ids.locate(ids)
        present = pl.Series(rows).scatter(np.flatnonzero(rows < 0), None)
        return self.fields[name].alias("").gather(present).alias(name)

    def numbers(self, name: str, ids: Ids) -> Doubles:
        """A column that was read as numbers; NaN for an item that has none."""
        return np.append(self.fields[name].to_numpy(), np.nan)[self.ids.locate(ids)]

    def titles(self, ids: Ids) -> pl.Series:
        """Each item's title, or else its id."""
        return self.column("title", ids).fill_null(ids.text) if "title" in self.fields else ids.text

    def labels(self, name: str) -> ItemLists:
        """A list of labels for each item, as in `Action|Comedy`.

        Commas or semicolons separate labels too if that makes them fewer, which it does for lists
        of genres and not for brands such as "Acme, Inc.".
        """
        if name not in self._labels:
            # Plain Python, since polars' expressions wait for ever in a forked server.
            cells: dict[str | None, int] = {}
            texts = self.fields[name].cast(pl.String).to_list()
            rows = np.array([cells.setdefault(text, len(cells)) for text in texts], np.int64)
            marks = "|" if any("|" in cell for cell in cells if cell) else "|,;"
            options = ([_split(cell or "", mark) for cell in cells] for mark in marks)
            parts = min(options, key=lambda split: len({*chain(*split)}))
            names = sorted({*chain(*parts)}, key=lambda label: (len(label.encode()), label))
            index = {label: at for at, label in enumerate(names)}
            labels = np.array([index[label] for label in chain(*parts)], np.int32)
            offsets, label_ids = (
                offsets_of([*map(len, parts)]),
                Ids(pl.Series("", names, pl.String)),
            )
            by_cell = ItemLists(offsets, labels, None, Ids.count(len(parts)), label_ids)
            self._labels[name] = replace(by_cell.take(rows), key_ids=self.ids)
        return self._labels[name]

    def category_shares(self, name: str, ids: Ids) -> Floats:
        """(ids, categories): each item spread evenly over its categories; zeros if it has none."""
        labels = self.labels(name).for_keys(ids)
        if not 1 <= (count := len(labels.item_ids)) <= MOST_CATEGORIES:
            raise InputError(
                f"{name!r} has {count:,} distinct labels; a category column needs from 1 to "
                f"{MOST_CATEGORIES:,}"
            )
        shares, owners = np.zeros((len(ids), count), np.float32), labels.users
        shares[owners, labels.items] = 1 / labels.lengths[owners]
        return shares

    def category_mix(self, name: str, lists: ItemLists) -> Floats:
        """(users, categories): each list's distribution over categories; zeros if it has none."""
        mix: Floats = replace(lists, values=None).to_csr() @ self.category_shares(
            name, lists.item_ids
        )
        mix /= np.maximum(mix.sum(axis=1, keepdims=True), np.float32(1e-30))
        return mix


def _split(cell: str, mark: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, cell.split(mark)))))


def commonest_per(key: str, frame: pl.DataFrame) -> pl.DataFrame:
    """A row for each id in the column `key`, with each column's commonest value; ties go low."""
    frame = frame.drop_nulls(key)
    if frame[key].n_unique() == len(frame):
        return frame
    # Expressions would take a name such as * for a pattern.
    names = [key, *(name for name in frame.columns if name != key)]
    numbered = pl.DataFrame({str(at): frame[name] for at, name in enumerate(names)})
    commonest = pl.exclude("0").drop_nulls().mode().sort().first()
    found = numbered.group_by("0", maintain_order=True).agg(commonest)
    return pl.DataFrame(dict(zip(names, found, strict=True)))
