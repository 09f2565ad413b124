"""What every metric promises, as tests that users can run on their own."""

from typing import Any, ClassVar

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles
from recsys.data.items.embeddings import Embeddings
from recsys.metrics.running.evaluate import evaluate
from recsys.metrics.scoring import NEEDS, Metric

_USERS, _ITEMS, _K = 30, 40, 5


class MetricContract:
    """Subclass it in a pytest file, and set `metric`:

    class TestMine(rs.MetricContract):
        metric = mine
    """

    metric: ClassVar[Metric]

    def test_it_has_a_finite_value(self) -> None:
        values = self._values(_inputs())
        assert np.isfinite(values).any(), "no value is a number"
        assert not np.isinf(values).any(), "a value is infinite; NaN leaves a user out"

    def test_the_same_input_gives_the_same_values(self) -> None:
        self._check_same(_inputs(), "two calls differ")

    def test_it_needs_only_what_it_declares(self) -> None:
        needs = {need.replace("subtopics", "category") for need in self.metric.needs}
        unneeded = set(NEEDS) - needs - {"subtopics"}
        inputs = _inputs() | {need.replace("space", "embeddings"): None for need in unneeded}
        self._check_same(inputs, f"it uses one of {sorted(unneeded)}; name that in @metric(...)")

    def test_items_below_k_do_not_count(self) -> None:
        inputs = _inputs()
        inputs["slates"] = inputs["slates"].filter(pl.col("rank") <= _K)
        self._check_same(inputs, "items below rank k changed it")

    def test_the_names_of_items_do_not_matter(self) -> None:
        inputs = _inputs()
        renamed = pl.format("item {}", 1_000 + 3 * pl.col("item"))
        if "subtopics" in self.metric.needs:  # ndeval breaks ties by the ids' order as text.
            renamed = pl.format("item {}", pl.col("item"))
        for key, table in inputs.items():
            if isinstance(table, pl.DataFrame):
                inputs[key] = table.with_columns(item=renamed)
        self._check_same(inputs, "renaming the items changed it")

    def test_short_empty_and_unknown_slates_are_handled(self) -> None:
        """User 0 has no slate, 1 a single item, and 2 an item of which nothing is known."""
        inputs = _inputs()
        odd = pl.DataFrame({"user": [1, 2], "item": [0, _ITEMS], "rank": [1, 1]})
        inputs["slates"] = pl.concat([odd, inputs["slates"].filter(pl.col("user") > 2)])
        values, usual = self._values(inputs), self._values(_inputs())
        assert not np.isinf(values).any(), "a value is infinite; NaN leaves a user out"
        assert np.allclose(values[3:], usual[3:], equal_nan=True), (
            "one user's slate changed another's value; return one number for the whole system"
        )

    def _values(self, inputs: dict[str, Any]) -> Doubles:
        """By user id, or the one value of the whole system."""
        found = evaluate({"mine": inputs.pop("slates")}, k=_K, metrics=[self.metric], **inputs)
        values = np.atleast_1d(found.values["mine"][self.metric.name])
        return values if len(values) == 1 else values[found.reference.users.values.arg_sort()]

    def _check_same(self, inputs: dict[str, Any], problem: str) -> None:
        assert np.allclose(self._values(inputs), self._values(_inputs()), equal_nan=True), problem


def _inputs() -> dict[str, Any]:
    rng, item = np.random.default_rng(0), np.arange(_ITEMS)

    def lists(length: int) -> pl.DataFrame:
        rows = [
            (user, chosen, rank)
            for user in range(_USERS)
            for rank, chosen in enumerate(rng.choice(_ITEMS, length, replace=False).tolist(), 1)
        ]
        return pl.DataFrame(rows, ["user", "item", "rank"], orient="row")

    return {
        "slates": lists(_K + 3),
        "truth": lists(6).drop("rank"),
        "history": lists(7).drop("rank"),
        "embeddings": Embeddings(rng.normal(0.3, 1, (_ITEMS, 8))).to_frame(),
        "items": pl.DataFrame(
            {"item": item, "genres": [f"{at % 5}|{at % 3}" for at in item]}
        ).with_columns(margin=pl.Series(rng.random(_ITEMS))),
        "value": "margin",
        "provider": "genres",
        "category": "genres",
        "propensities": pl.DataFrame({"item": item, "propensity": rng.uniform(0.1, 1, _ITEMS)}),
    }
