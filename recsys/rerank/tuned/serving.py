"""Answering one request at a time."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.limits import check_candidates
from recsys.base.notices import Notice, Remark, collecting, notify
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.io.loading.joins import check_vectors
from recsys.rerank.tuned.state import TunedState

_TOO_MANY_TO_BE_NEW = 20


@dataclass(frozen=True)
class NoVectors(Notice):
    example: Any

    def __str__(self) -> str:
        return f"No candidate has a vector; one of them is {self.example!r}."


class Server:
    def __init__(self, state: TunedState) -> None:
        self.state = state
        self._said: dict[Hashable, Notice] = {}

    def serve(
        self,
        candidates: ArrayLike,
        scores: ArrayLike | None,
        space: Embeddings,
        history: ArrayLike,
        k: int | None,
        user: Any,
    ) -> list[Any]:
        with collecting() as notices:
            pool, past = one_list(candidates, scores, user), one_list(history, None, user)
            check_candidates(count := len(pool.items))
            blank = self.state.prepare(one_list([]), space, k)
            batch, space = self.state.weigh(blank.with_lists(pool, past)), blank.space
            if count and (batch.rows[:count] < 0).all():
                # A few items may all be new; many, with none of the history known, are misnamed.
                if count >= _TOO_MANY_TO_BE_NEW and (space.rows_of(past.item_ids) < 0).all():
                    check_vectors(pool, "the candidates", space)
                notify(NoVectors(pool.item_ids[0]))
            slate = self.state.reranker.deliver(batch)
        for notice in notices:
            if self._said.setdefault(notice.kind, notice) is notice:
                notify(Remark(f"{notice} Later requests will not repeat this."))
        ids = slate.item_ids.values.to_list()
        return [ids[item] for item in slate.items]


def one_list(items: Any, scores: ArrayLike | None = None, user: Any = "") -> ItemLists:
    (ids, indices), users = Ids.in_order(items), Ids.in_order([user])[0]
    if not len(ids):
        return ItemLists(np.zeros(2, np.int64), indices, None, users, Ids.count(0))
    return ItemLists.from_arrays(indices, scores, users=users, ids=ids)
