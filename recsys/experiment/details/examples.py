"""A few users' slates before and after. Their histories pick them, never their results."""

from dataclasses import replace
from typing import Any

import numpy as np

from recsys.data.lists import ItemLists
from recsys.experiment.pipeline.result import Result
from recsys.rerank.explanation import explanation

# Percentiles of history density, where high is narrow.
_PERCENTILES = (90, 75, 25, 10)
_LEAST_HISTORY, _LEAST_ROWS, _MOST_ROWS = 5, 10, 20


def example_users(result: Result) -> list[dict[str, Any]]:
    reference = result.test.reference
    density = reference.history_density
    eligible = ~np.isnan(density)
    if (settled := eligible & (reference.own_history.lengths >= _LEAST_HISTORY)).any():
        eligible = settled
    if not len(users := np.flatnonzero(eligible)):
        return []
    users = users[np.argsort(density[users], kind="stable")]
    picked = {int(users[len(users) * at // 100]): at for at in _PERCENTILES}
    return [{"percentile": at, **_example(result, user)} for user, at in picked.items()]


def _example(result: Result, user: int) -> dict[str, Any]:
    test, row = result.test, np.array([user])
    history, liked = test.reference.own_history.take(row), test.reference.held_out.take(row)
    before, after = (result.slates[name].for_keys(history.key_ids) for name in ("base", "tuned"))
    plain = replace(test.plain, candidates=test.plain.candidates.take(row))
    table = explanation(plain, after, test.batch.take(row))
    reasons = table.select("original_rank", "gain", "density_change").to_dicts()

    def titles(lists: ItemLists) -> list[str]:
        ids = lists.item_ids.take(lists.items)
        named = result.content.titles(ids)
        return (ids.text if named is None else named).str.head(200).to_list()

    def slots(slate: ItemLists, other: ItemLists) -> list[dict[str, Any]]:
        columns = zip(
            titles(slate), slate.shared_with(other), slate.shared_with(liked), strict=True
        )
        return [
            {"title": title, "kept": bool(kept), "hit": bool(hit)} for title, kept, hit in columns
        ]

    explained = [slot | why for slot, why in zip(slots(after, before), reasons, strict=True)]
    values = result.evaluation.values
    return {
        "user": history.key_ids.text[0],
        "likes": len(history.items),
        "history": titles(history)[::-1][: np.clip(result.tuned.k, _LEAST_ROWS, _MOST_ROWS)],
        "before": slots(before, after)[:_MOST_ROWS],
        "after": explained[:_MOST_ROWS],
        "density": {"history": float(test.reference.history_density[user])}
        | {name: float(1 - np.asarray(values[name]["ild"])[user]) for name in ("base", "tuned")},
    }
