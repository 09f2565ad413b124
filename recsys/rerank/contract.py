"""What every re-ranker promises, as tests that users can run on their own."""

from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.method import Method
from recsys.rerank.tuned.reranker import Tuned
from recsys.rerank.tuned.state import TunedState

_ITEMS, _K = 80, 5
_POOL_SIZES = (1, 2, _K, _K + 1, *range(20, 36))


class RerankerContract:
    """Subclass it in a pytest file, and set `reranker`:

    class TestMine(rs.RerankerContract):
        reranker = Mine(diversity=0.5)
    """

    reranker: Method

    def test_slates_are_full_and_hold_distinct_unseen_candidates(self) -> None:
        self._check_full(self._slates(), _K)

    def test_a_slate_may_be_one_item_or_all_of_them(self) -> None:
        for k in (1, 50):
            self._check_full(self._slates(k=k), k)

    def test_equal_scores_give_full_slates(self) -> None:
        self._check_full(self._slates(candidates=_pools().with_columns(score=1.0)), _K)

    def test_twins_and_missing_vectors_give_full_slates(self) -> None:
        vectors = np.tile([[1, 0], [0, 0], [1, 1], [1, 0]], (_ITEMS // 4, 1))
        self._check_full(self._slates(embeddings=vectors), _K)

    def test_no_diversity_gives_the_top_k(self) -> None:
        plain = self.reranker.model_copy(update={"diversity": 0.0})
        found = _by_user(plain.rerank(**self._inputs()))
        assert found == {user: items[:_K] for user, items in _by_user(_pools()).items()}, (
            "at diversity 0, a slate must be the top k by score"
        )

    def test_the_same_input_gives_the_same_slates(self) -> None:
        first = self._slates()
        assert self._slates() == first, "two calls differ; seed any random choice inside the call"

    def test_the_units_of_scores_do_not_matter(self) -> None:
        # These scores are exact in float32, so rounding cannot explain a difference.
        moved = _pools().with_columns(score=pl.col("score") * 64 - 128)
        assert self._slates(candidates=moved) == self._slates(), "scaled scores changed a slate"

    def test_rules_are_kept(self) -> None:
        rules = Rules(max_per={"brand": 2}, pin={1: _ITEMS - 1}, block=range(0, _ITEMS, 7))
        for slate in self._slates(rules=rules).values():
            assert slate[0] == _ITEMS - 1, f"{slate} lacks the pinned item"
            assert all(item % 7 for item in slate), f"{slate} holds a blocked item"
            assert np.bincount(np.remainder(slate, 4)).max() <= 2, f"{slate} breaks a cap"

    def test_minimums_and_spacing_are_kept(self) -> None:
        rules = Rules(at_least="brand=0:1@2", apart={"brand": 2})
        for user, slate in self._slates(rules=rules).items():
            brands = np.remainder(slate, 4)
            if _POOL_SIZES[user] >= 4 * _K:
                assert 0 in brands[:2], f"{slate} misses a minimum"
                assert np.diff(brands).all(), f"{slate} has two of a brand side by side"

    def test_once_stored_it_treats_one_user_as_it_treated_the_batch(self) -> None:
        inputs = self._inputs()
        batch = PreparedBatch.prepare(**inputs, columns=self.reranker.columns())
        with TemporaryDirectory() as folder:
            Tuned(TunedState.fit(self.reranker, None, batch)).save(folder)
            tuned = Tuned.load(folder, type(self.reranker))
        seen = _by_user(inputs["history"])
        for user, slate in self._slates().items():
            pool = inputs["candidates"].filter(user=user)
            alone = tuned.rerank_one(pool["item"], pool["score"], batch.space, seen[user])
            assert alone == slate, f"user {user} gets {slate} in a batch, but {alone} alone"

    def _inputs(self) -> dict[str, Any]:
        item = np.arange(_ITEMS)
        labels = [f"{at % 5}|{at % 3}" for at in item]
        columns = dict.fromkeys(self.reranker.columns(), labels)
        return {
            "candidates": _pools(),
            "embeddings": Embeddings(np.random.default_rng(0).normal(0.3, 1, (_ITEMS, 8))),
            "k": _K,
            "history": _pools(seen=True).drop("score"),
            "items": pl.DataFrame({"item": item, **columns, "brand": (item % 4).astype(str)}),
        }

    def _slates(self, **changes: Any) -> dict[int, list[int]]:
        return _by_user(self.reranker.rerank(**self._inputs() | changes))

    def _check_full(self, slates: dict[int, list[int]], k: int) -> None:
        for user, pool in _by_user(_pools()).items():
            slate, size = slates.get(user, []), min(k, len(pool))
            assert len(slate) == len(set(slate) & set(pool)) == size, (
                f"user {user} needs {size} distinct candidates, not {slate}"
            )


def _pools(seen: bool = False) -> pl.DataFrame:
    """Each user's candidates by falling score, or else the other items that they have seen."""
    rng = np.random.default_rng(1)
    rows: list[tuple[int, int, float]] = []
    for user, size in enumerate(_POOL_SIZES):
        items, scores = rng.permutation(_ITEMS), np.sort(rng.choice(1024, _ITEMS, False))[::-1]
        chosen = range(size, size + 1 + user) if seen else range(size)
        rows += [(user, int(items[at]), float(scores[at]) / 1024) for at in chosen]
    return pl.DataFrame(rows, ["user", "item", "score"], orient="row")


def _by_user(lists: ItemLists | pl.DataFrame) -> dict[int, list[int]]:
    frame = lists.to_frame() if isinstance(lists, ItemLists) else lists
    return dict(frame.group_by("user").agg("item").rows())
