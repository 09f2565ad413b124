"""Answering one request, by the kernels of a batch and with little else."""

import time
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.arrays import Doubles, Floats, Indices
from recsys.base.errors import InputError
from recsys.base.limits import check_candidates
from recsys.base.notices import Notice, Remark, collecting, notify
from recsys.data.ids import Ids, as_series
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.policy import SeenRemoved
from recsys.data.ranks import discounts
from recsys.data.scoped import ScopedItems
from recsys.data.series import as_text
from recsys.io.embedding_files import Vectors, load_embeddings
from recsys.io.loading.joins import check_vectors
from recsys.io.tables.options import ReadOptions
from recsys.rerank.batch import MOST_SHOWN, demoted
from recsys.rerank.constraints.unmet import Unlabelled
from recsys.rerank.engine.greedy import fill_slates
from recsys.rerank.engine.state import Lists
from recsys.rerank.gain.features import Block
from recsys.rerank.tuned.admission import Pool
from recsys.rerank.tuned.bound import Bound
from recsys.rerank.tuned.request import (
    as_list,
    indices_of,
    read_numbers,
    read_scores,
    read_showings,
    read_times,
    span,
)
from recsys.rerank.tuned.state import TunedState

_TOO_MANY_TO_BE_NEW = 20
# Tables are kept for the space in use and for the one that replaces it.
_SPACES = 2
_NO_CHANCES: Floats = Lists._field_defaults["chances"]
_READ_EACH_TIME = Remark(
    "Reading the vectors for each request is slow: pass one rs.Embeddings, made at start-up."
)


@dataclass(frozen=True)
class NoVectors(Notice):
    example: Any

    def __str__(self) -> str:
        return f"No candidate has a vector; one of them is {self.example!r}."


@dataclass(frozen=True)
class NoTimes(Notice):
    def __str__(self) -> str:
        return (
            "The gain reads how lately each item was had. Without times=, the history's order "
            "stands in, which misleads it where several items were had at once, as in a basket."
        )


class Server:
    """Threads may share it. It gives each kind of notice once."""

    def __init__(self, state: TunedState) -> None:
        self._state, self._bound = state, lru_cache(_SPACES)(partial(Bound, state, self._say))
        self._said: dict[Hashable, Notice] = {}
        self._misses, self._settled = count(1), set[type[Notice]]()

    def serve(
        self,
        candidates: ArrayLike,
        scores: ArrayLike | None,
        space: Vectors,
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
        if not isinstance(space, Embeddings):
            space = load_embeddings(space, ReadOptions())
            self._say(_READ_EACH_TIME)
        bound, k = self._bound(space), self._state.k if k is None else k
        engine, scorer = bound.engine(k), bound.scorer(*sources or ())
        ids, liked = as_list(candidates), as_list(history)
        user = user if type(user) is str else as_text(user) or ""
        check_candidates(len(ids))
        new: dict[str, int] = {}
        others = [sources[name] for name in scorer.sources] if scorer and sources else []
        pool = _pool(ids, bound.codes.of(ids, new), scores, others, user)
        has_new, past = bool(new), bound.codes.of(liked, new)
        had, moments = dict.fromkeys(past), None if times is None else _moments(times, past)
        is_timed = shown is not None and isinstance(shown, Mapping)
        earlier = [] if shown is None or is_timed else as_list(shown)
        pages = [*dict.fromkeys(bound.codes.of(earlier, new))] if earlier else []
        hidden = pages if block is None else pages + bound.codes.of(as_list(block), new)

        seen, pins = bound.admission.admit(pool, had, hidden, user)
        if seen and SeenRemoved not in self._settled:
            self._settle(SeenRemoved(seen))
        if not (size := len(pool.codes)):
            return []
        if bound.rows[min(pool.codes[0], bound.new_item)] < 0:
            self._check_vectors(bound, pool, past)
        if (has_new or bound.unlabelled) and bound.rules.caps and Unlabelled not in self._settled:
            self._check_labels(bound, pool)
        if pins:
            _name_pins(bound, pool, ids)
        if scores is None:
            pool.scores[0] = discounts(size)

        offsets, items, pasts = (
            span(size),
            indices_of(pool.codes),
            (span(len(had)), indices_of(had)),
        )
        gains, chances = pool.scores[0], _NO_CHANCES
        profile: Any = None
        if scorer is not None:
            repeats = _repeats(past, moments) if scorer.features.repeats else ()
            if scorer.reads_times and moments is None and past and NoTimes not in self._settled:
                self._settle(NoTimes())
            found, profile = scorer.features.describe(
                Block(offsets, items, pool.scores, *pasts, *repeats)
            )
            gains = chances = scorer.predict(found)
            if bound.rules.value and bound.gain:
                chances = gains * bound.gain.chance_per_gain(len(had))
        elif bound.needs_density:
            profile = bound.density(pasts[1])
        if bound.needs_pool_density and profile is not None:
            profile[0, 2] = bound.density(items)[0, 1]
        if is_timed:
            showings, when = read_showings(shown)
            now = time.time() * 1e6 if now is None else read_times(now).item()
            taken = dict(zip(past, moments or [np.inf] * len(past), strict=True))
            fresh = bound.admission.freshness(pool, bound.codes.of(showings, new), when, now, taken)
            gains = demoted(offsets, gains, fresh)
            chances = chances * fresh if len(chances) else chances

        if engine is None:
            return self._as_batch(bound, k, user, pool, gains, chances, liked, earlier)
        items = np.minimum(items, bound.new_item) if has_new else items
        if engine.shares is not None:
            mix = engine.shares.take(pasts[1], axis=0, mode="clip").sum(axis=0, keepdims=True)
            profile = mix / max(mix.sum(), 1e-30)
        lists = Lists(offsets, items, gains, *engine.personalise(profile), chances)
        if pins:
            lists = lists._replace(pins=_pin_table(pins, pages, int(k)))
        if pages:
            pages = [code for code in pages if not bound.lack_vectors([code])][-MOST_SHOWN:]
            lists = lists._replace(shown_offsets=span(len(pages)), shown=indices_of(pages))
        chosen = np.empty((1, int(k)), np.int64)
        missed = fill_slates(engine.plan.compiled_for(size), lists, chosen, 0, 1)
        # Only a batch can word a missed rule. It is slow, so it is asked ever more rarely.
        if missed and next(self._misses).bit_count() == 1:
            self._as_batch(bound, k, user, pool, gains, chances, liked, earlier)
        named = pool.ids
        return [named[at] for at in chosen.tolist()[0] if at >= 0]

    def _as_batch(
        self,
        bound: Bound,
        k: int,
        user: str,
        pool: Pool,
        gains: Floats,
        chances: Floats,
        liked: list[Any],
        shown: list[Any],
    ) -> list[Any]:
        """The slate of a batch of one, whose candidates are admitted and weighed already."""
        user = user or "this request"
        lists, past = _one_list(pool.ids, user), _one_list(liked, user).distinct()
        pages = ScopedItems.of({"item": as_series(shown)})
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

    def _check_labels(self, bound: Bound, pool: Pool) -> None:
        named = zip(pool.ids, pool.codes, strict=True)
        if lacking := [id_ for id_, at in named if at > bound.new_item or at in bound.unlabelled]:
            self._settle(Unlabelled(frozenset(lacking)))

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


def _name_pins(bound: Bound, pool: Pool, given: list[Any]) -> None:
    """A pinned item that was no candidate gets an id of the candidates' type."""
    as_number = (
        type(given[0]) in (int, float) if given else bound.space.ids.values.dtype.is_numeric()
    )
    named = zip(pool.ids, pool.codes, strict=True)
    pool.ids = [bound.codes.id_of(at, as_number) if id_ is None else id_ for id_, at in named]


def _moments(times: ArrayLike, past: list[int]) -> list[float]:
    if len(moments := read_times(times)) != len(past):
        raise InputError(f"{len(past):,} past items need as many times, not {len(moments):,}")
    return moments.tolist()  # type: ignore[no-any-return]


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
    return indices_of(table)[None]


def _one_list(ids: list[Any], user: str) -> ItemLists:
    distinct, indices = Ids.in_order(ids) if ids else (Ids.count(0), indices_of([]))
    return ItemLists(span(len(ids)), indices, None, Ids.in_order([user])[0], distinct)
