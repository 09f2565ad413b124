"""Answering one request, by the kernels of a batch and with little else."""

import time
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import count
from struct import pack
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.errors import InputError
from recsys.base.limits import check_candidates
from recsys.base.notices import Notice, Remark, collecting, notify
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids, as_series
from recsys.data.lists import ItemLists
from recsys.data.policy import SeenRemoved
from recsys.data.ranks import discounts
from recsys.data.scoped import ScopedItems
from recsys.data.series import as_text
from recsys.io.loading.joins import check_vectors
from recsys.rerank.batch import MOST_SHOWN, demoted
from recsys.rerank.constraints.unmet import Unlabelled
from recsys.rerank.engine.greedy import fill_slates
from recsys.rerank.engine.state import Lists
from recsys.rerank.gain.features import NO_COUNTS, NO_TIMES, Block
from recsys.rerank.tuned.admission import Pool
from recsys.rerank.tuned.bound import Bound
from recsys.rerank.tuned.request import (
    as_list,
    read_numbers,
    read_scores,
    read_showings,
    read_times,
)
from recsys.rerank.tuned.state import TunedState

_TOO_MANY_TO_BE_NEW = 20
# Tables are kept for the space in use and for the one that replaces it.
_SPACES = 2
_NO_CHANCES: Floats = Lists._field_defaults["chances"]


@dataclass(frozen=True)
class NoVectors(Notice):
    example: Any

    def __str__(self) -> str:
        return f"No candidate has a vector; one of them is {self.example!r}."


class Server:
    """Threads may share it. It gives each kind of notice once."""

    def __init__(self, state: TunedState) -> None:
        self._state, self._bound = state, lru_cache(_SPACES)(partial(Bound, state))
        self._said: dict[Hashable, Notice] = {}
        self._doubts, self._settled = count(1), set[type[Notice]]()

    def serve(
        self,
        candidates: ArrayLike,
        scores: ArrayLike | None,
        space: Embeddings,
        history: ArrayLike,
        k: int | None,
        user: Any,
        sources: Mapping[str, ArrayLike] | None,
        shown: Any,
        block: Any,
        times: ArrayLike | None,
        now: Any,
    ) -> list[Any]:
        """The arguments are those of `Tuned.rerank_one`."""
        bound, new = self._bound(space), dict[str, int]()
        engine = bound.engine(k := self._state.k if k is None else k)
        ids, liked, user = as_list(candidates), as_list(history), as_text(user) or ""
        check_candidates(len(ids))
        scorer = None
        if bound.gain is not None and sources:
            with collecting() as notices:
                scorer = bound.scorer(*sources)
            self._say(*notices)
        elif bound.gain is not None:
            scorer = bound.scorer()
        others = [sources[name] for name in scorer[2]] if scorer and sources else []
        pool = _pool(ids, bound.codes.of(ids, new), scores, others, user)
        has_new, past = bool(new), bound.codes.of(liked, new)
        moments = None if times is None else read_times(times).tolist()
        if moments is not None and len(moments) != len(past):
            raise InputError(f"{len(past):,} past items need as many times, not {len(moments):,}")
        had = dict.fromkeys(past)

        hidden = bound.codes.of(as_list(block), new) if block is not None else []
        pages = []
        if shown is not None and not isinstance(shown, Mapping):
            pages = [*dict.fromkeys(bound.codes.of(as_list(shown), new))]
        seen, pins = bound.admission.admit(pool, had, hidden + pages, user)
        if seen and SeenRemoved not in self._settled:
            self._settle(SeenRemoved(seen))
        if not (size := len(pool.codes)):
            return []
        if scores is None:
            pool.scores[0] = discounts(size)
        if bound.rows[min(pool.codes[0], bound.new_item)] < 0:
            self._check_vectors(bound, pool, past)

        offsets, items = _span(size), _indices(pool.codes)
        history_of = _span(len(had)), _indices(had)
        gains, chances, densities = pool.scores[0], _NO_CHANCES, None
        if scorer is not None and bound.gain is not None:
            features, predict, _ = scorer
            repeats = _repeats(past, moments) if features.repeats else (NO_COUNTS, NO_TIMES)
            found, densities = features.describe(
                Block(offsets, items, pool.scores, *history_of, *repeats)
            )
            gains = chances = predict(found)
            if bound.rules.value:
                chances = gains * bound.gain.chance_per_gain(len(had))
        elif self._state.reranker.uses_norms():
            densities = bound.densities((offsets, items, *history_of))
        if shown is not None and isinstance(shown, Mapping):
            showings, when = read_showings(shown)
            now = time.time() * 1e6 if now is None else read_times(now).item()
            had_since = dict.fromkeys(past, 0.0)
            had_since |= {code: now - at for code, at in zip(past, moments or (), strict=False)}
            codes = bound.codes.of(showings, new)
            had_since = had_since if bound.admission.policy.allow_repeats else {}
            freshness = bound.admission.freshness(pool, codes, now - when, had_since)
            gains = demoted(offsets, gains, freshness)
            chances = chances * freshness if len(chances) else chances

        as_number = (
            type(ids[0]) in (int, float) if ids else bound.space.ids.values.dtype.is_numeric()
        )
        if pins:
            named = zip(pool.ids, pool.codes, strict=True)
            pool.ids = [
                bound.codes.id_of(at, as_number) if id_ is None else id_ for id_, at in named
            ]
        as_batch = partial(
            self._as_batch, bound, k, user, pool, gains, chances, liked, pages and shown
        )
        if engine is None:
            return as_batch()
        items = np.minimum(items, bound.new_item) if has_new else items
        lists = Lists(offsets, items, gains, *engine.personalise(densities), chances)
        if pins:
            lists = lists._replace(pins=_pin_table(pins, pages, int(k)))
        if pages := [code for code in pages if not bound.lack_vectors([code])][-MOST_SHOWN:]:
            lists = lists._replace(shown_offsets=_span(len(pages)), shown=_indices(pages))
        chosen = np.empty((1, int(k)), np.int64)
        if bound.rules.caps and Unlabelled not in self._settled:
            unlabelled = bound.unlabelled.intersection(items.tolist())
            if unlabelled:
                named = zip(pool.ids, items, strict=True)
                self._settle(Unlabelled(frozenset(id_ for id_, at in named if at in unlabelled)))
        if fill_slates(engine.plan, lists, chosen, 0, 1):
            # Only a batch can word what is amiss, and it is slow; so it is asked ever more rarely.
            doubts = next(self._doubts)
            if doubts & (doubts - 1) == 0:
                as_batch()
        return [pool.ids[at] for at in chosen.tolist()[0] if at >= 0]

    def _as_batch(
        self,
        bound: Bound,
        k: int,
        user: str,
        pool: Pool,
        gains: Floats,
        chances: Floats,
        liked: list[Any],
        shown: Any,
    ) -> list[Any]:
        """The slate of a batch of one, whose candidates are admitted and weighed already."""
        lists, past = _one_list(pool.ids, user), _one_list(liked, user).distinct()
        pages = ScopedItems.of({"item": as_series(as_list(shown))})
        columns = {"chance": chances} if len(chances) else {}
        batch = replace(
            bound.blank,
            candidates=replace(
                lists, values=gains, item_ids=lists.item_ids.union(pages.item_ids), columns=columns
            ),
            k=int(k),
            history=past,
            learned=None if bound.gain is None else gains,
            policy=replace(bound.blank.policy, shown=pages),
        )
        with collecting() as notices:
            slate = self._state.reranker.deliver(batch)
        self._say(*notices)
        return [pool.ids[at] for at in slate.items]

    def _check_vectors(self, bound: Bound, pool: Pool, past: list[int]) -> None:
        ids = [id_ for id_ in pool.ids if id_ is not None]
        if ids and bound.lack_vectors(pool.codes[: len(ids)]):
            # A few items may all be new; many, with none of the history known, are misnamed.
            if len(ids) >= _TOO_MANY_TO_BE_NEW and bound.lack_vectors(past):
                check_vectors(_one_list(ids, ""), "the candidates", bound.space)
            self._say(NoVectors(ids[0]))

    def _settle(self, notice: Notice) -> None:
        """For a notice that has only one kind, and so need not be looked for again."""
        self._settled.add(type(notice))
        self._say(notice)

    def _say(self, *notices: Notice) -> None:
        for notice in notices:
            if self._said.setdefault(notice.kind, notice) is notice:
                notify(Remark(f"{notice} Later requests will not repeat this."))


def _pool(
    ids: list[Any], codes: list[int], scores: ArrayLike | None, others: list[Any], user: str
) -> Pool:
    pool = Pool(ids, codes, np.zeros((1 + len(others), len(ids)), np.float32))
    for row, values in enumerate(others, 1):
        pool.scores[row] = read_numbers(values, len(ids), "scores from each source")
    if scores is not None:
        values, kept = read_scores(scores, ids, user)
        if kept is not None:
            pool.keep(kept)
        pool.scores[0] = values
    return pool


def _repeats(past: list[int], times: list[float] | None) -> tuple[Floats, Doubles]:
    """How often each item was had, and when last; without times, its place stands in."""
    counts = Counter(past)
    latest = dict(zip(past, times or range(len(past)), strict=True))
    return (
        np.fromiter(counts.values(), np.float32, len(counts)),
        np.fromiter(latest.values(), np.float64, len(latest)),
    )


def _pin_table(pins: dict[int, int], pages: list[int], k: int) -> Indices:
    """Of one item's pins the last holds. What an earlier page has shown is pinned no longer."""
    table = [-1] * k
    for code, rank in {code: rank for rank, code in pins.items() if rank <= k}.items():
        table[rank - 1] = -1 if code in pages else code
    return _indices(table)[None]


def _one_list(ids: list[Any], user: str) -> ItemLists:
    distinct, indices = Ids.in_order(ids) if ids else (Ids.count(0), _indices([]))
    return ItemLists(_span(len(ids)), indices, None, Ids.in_order([user])[0], distinct)


@lru_cache(4_096)
def _span(size: int) -> Offsets:
    """The offsets of one list."""
    return np.array([0, size])


def _indices(codes: Any) -> Indices:
    # Three times as fast as NumPy's own reading of a list.
    return np.frombuffer(bytearray(pack(f"{len(codes)}i", *codes)), np.int32)
