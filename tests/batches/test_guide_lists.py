"""The code of docs/guide-lists.md, on small generated files."""

import numpy as np
import polars as pl

from tests.helpers import as_dict, events, ranked
from tests.test_guides import follow, small_budgets  # noqa: F401

SENSES = ["cat jungle fur prey", "car engine road wheel", "team match goal coach"]


def test_the_guide():
    rng = np.random.default_rng(0)
    order = dict(enumerate(np.argsort(rng.random((120, 60)), axis=1).tolist()))
    tables = {
        "candidates": ranked({user: items[:30] for user, items in order.items()}),
        "orders": events({user: items[:6] for user, items in order.items()}),
        "later": events({user: [*items[:2], items[9]] for user, items in order.items()}),
    }
    for name, source in (("requests", "candidates"), ("taken", "later")):
        twice = tables[source].join(pl.DataFrame({"visit": [1, 2]}), how="cross")
        tables[name] = twice.with_columns(request_id=pl.format("{}-{}", "user", "visit")).drop(
            "visit"
        )
    tables["results"] = tables["candidates"].rename({"user": "query_id"})
    tables["judgements"] = tables["results"][::2].select(
        "query_id", "item", subtopic=pl.col("item") % 3
    )
    snippets = [" ".join(rng.choice(SENSES[item % 3].split(), 5)) for item in range(60)]
    tables["pages"] = pl.DataFrame({"item": range(60), "snippet": snippets})
    for name, table in tables.items():
        table.write_csv(f"{name}.csv")

    names = follow("lists")

    first, second = (as_dict(pl.read_csv(f"{name}.csv")) for name in ("slates", "page2"))
    assert all(len({*first[user], *second[user]}) == 20 for user in order)
    assert all(set(first[user]) & set(order[user][:6]) for user in order)
    assert pl.read_csv("answers.csv")["request"].n_unique() == 240
    assert len({*names["first"], *names["second"]}) == 20
    assert 7 not in names["second"]
