"""Pins: an item at a given rank. Here a list's pins are its items, and `times` are their ranks."""

import numpy as np

from recsys.base.arrays import Indices, Mask
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.scoped import ScopedItems


def pins_for(pinned: ScopedItems, lists: ItemLists) -> ItemLists:
    """Of two pins for one rank the later holds, so a list's own outranks a general one."""
    pins = pinned.for_lists(lists)
    assert pins.times is not None
    return pins.where(_is_last(pins, pins.times))


def pin_table(pins: ItemLists, ids: Ids, k: int) -> Indices:
    """(lists, k): the index in `ids` of the item pinned to each rank, or -1."""
    assert pins.times is not None
    pins = pins.where(pins.times <= k)
    pins, table = pins.where(_is_last(pins, pins.items)), np.full((len(pins), k), -1, np.int32)
    assert pins.times is not None
    table[pins.users, pins.times - 1] = ids.locate(pins.item_ids)[pins.items]
    return table


def misplaced(pins: ItemLists, slates: ItemLists) -> ItemLists:
    """The pins that are not at their rank."""
    assert pins.times is not None
    rows, ranks, shown = pins.users, pins.times, np.append(slates.items, -2)
    entries = np.where(ranks <= slates.lengths[rows], slates.offsets[rows] + ranks - 1, -1)
    return pins.where(shown[entries] != slates.item_ids.locate(pins.item_ids)[pins.items])


def _is_last(pins: ItemLists, keys: np.typing.NDArray[np.integer]) -> Mask:
    """Which pins have no later one with the same key in their list."""
    last = np.ones(len(keys), np.bool_)
    if pins.longest > 1:
        order = pins.order_by(keys)
        rows, keys = pins.users, keys[order]
        last[order[:-1]] = (rows[1:] != rows[:-1]) | (keys[1:] != keys[:-1])
    return last
