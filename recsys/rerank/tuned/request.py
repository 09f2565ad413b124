"""Reading one request's arguments, with no frame and no polars query."""

from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.series import as_text

_FLOAT32 = np.dtype(np.float32)


class Codes:
    """Numbers for item ids: their index among the known ids, or past those for new items."""

    def __init__(self, known: Ids) -> None:
        self._first_new, self._texts = len(known), known.text.to_list()
        # An integer is an id's text too, and so is found without being converted.
        numbers = known.text.cast(pl.Int64, strict=False).to_list()
        self._index: dict[Any, int] = {}
        for code, (text, number) in enumerate(zip(self._texts, numbers, strict=True)):
            if text is not None:
                self._index[text] = code
            if number is not None and str(number) == text:
                self._index[number] = code

    def of(self, ids: list[Any], new: dict[str, int]) -> list[int]:
        """`new` holds the request's new items, and gains those that are met here."""
        try:
            if len(ids) > 1:
                return [*itemgetter(*ids)(self._index)]
        except (KeyError, TypeError):
            pass
        try:
            codes: list[Any] = [*map(self._index.get, ids)]
        except TypeError:
            raise InputError("item ids must be one flat list") from None
        for at in [at for at, code in enumerate(codes) if code is None]:
            if (text := as_text(ids[at])) is None:
                raise InputError(f"the item id at position {at} is empty")
            if (code := self._index.get(text)) is None:
                code = new.setdefault(text, self._first_new + len(new))
            codes[at] = code
        return codes

    def id_of(self, code: int, as_number: bool) -> Any:
        text = self._texts[code]
        is_number = as_number and text.removeprefix("-").isdecimal() and str(int(text)) == text
        return int(text) if is_number else text


@lru_cache(4_096)
def span(size: int) -> Offsets:
    """The offsets of one list."""
    return np.array([0, size])


def indices_of(codes: Collection[int]) -> Indices:
    """Three times as fast as NumPy's own reading of a list."""
    indices = np.empty(len(codes), np.int32)
    _packer(len(codes))(indices, 0, *codes)
    return indices


@lru_cache(4_096)
def _packer(size: int) -> Callable[..., None]:
    return Struct(f"{size}i").pack_into


def as_list(ids: Any) -> list[Any]:
    """Plain Python values from a list, a set, an array or a series."""
    if type(ids) is not list:
        if isinstance(ids, str):
            raise InputError(f"item ids must be a list, as in [{ids!r}]")
        ids = [] if ids is None else ids.tolist() if hasattr(ids, "tolist") else [*ids]
    if ids and isinstance(ids[0], np.generic):
        return [id_.item() if isinstance(id_, np.generic) else id_ for id_ in ids]
    return ids  # type: ignore[no-any-return]


def read_scores(scores: ArrayLike, ids: list[Any], user: Any) -> tuple[Floats, list[int] | None]:
    """As a batch would hold them, and the candidates' positions if some were padding."""
    given = read_numbers(scores, len(ids), "scores")
    if not ids:
        return given, None
    top, bottom = given.item(given.argmax()), given.item(given.argmin())
    has_digits = given.dtype is _FLOAT32 or top - bottom > max(abs(top) / 32, 1e-20)
    if has_digits and bottom > -1e7 and top < 1e7:
        return given, None
    # Scores that float32 cannot simply hold are rare, and take the batch's own way.
    distinct, indices = Ids.in_order(ids)
    lists = ItemLists.from_arrays(indices, given, users=Ids.in_order([user])[0], ids=distinct)
    assert lists.values is not None
    return lists.values, np.unique(indices, return_index=True)[1][lists.items].tolist()


def read_numbers(values: ArrayLike, size: int, what: str) -> Any:
    """Floats, one for each candidate."""
    if type(values) is np.ndarray and values.shape == (size,) and values.dtype.char in "fd":
        return values
    try:
        numbers = np.asarray(values)
        numbers = numbers if numbers.dtype is _FLOAT32 else numbers.astype(float, copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be numbers") from None
    if numbers.size != size:
        raise InputError(f"{size:,} candidates need as many {what}, not {numbers.size:,}")
    return numbers if numbers.ndim == 1 else numbers.ravel()


def read_times(times: Any) -> Doubles:
    """Microseconds since 1970, from Unix seconds or datetimes, which are UTC if they do not say."""
    given = np.atleast_1d(np.asarray(times))
    if given.dtype.kind == "M":
        return given.astype("datetime64[us]").astype(float)
    if given.dtype == object and all(isinstance(time, datetime) for time in given):
        given = np.array([time.replace(tzinfo=time.tzinfo or UTC).timestamp() for time in given])
    if given.dtype.kind not in "iuf" or not (np.abs(given) < 1e11).all():
        raise InputError(f"times must be datetimes or Unix seconds, not {given.tolist()[:3]}")
    return np.asarray(given * 1e6)


def read_showings(shown: Mapping[Any, Any]) -> tuple[list[Any], Doubles]:
    """An item and a time for each showing, from one or several times for each item."""
    times = [read_times(own) for own in shown.values()]
    ids = [item for item, own in zip(shown, times, strict=True) for _ in own]
    return ids, np.concatenate([np.empty(0), *times])
