"""A small shop whose users like what is near their history, and buy some things again."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

import recsys as rs
from recsys.io.loading.options import EventOptions
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain.training import cross_fit
from recsys.rerank.tuned.state import TunedState
from tests.helpers import unit

USERS, ITEMS, POOL = 240, 2_500, 40
EVERY_RULE = {
    "max_per": {"brand": 2},
    "apart": {"brand": 2},
    "at_least": "supplier=small:2@5",
    "exposure_share": "supplier=local:0.45",
    "value": "margin",
    "pin": {2: "i5"},
    "block": ["i1", "i2"],
    "pinned": pl.DataFrame({"user": [0, 3, 3], "item": ["i7", "i8", "new"], "rank": [2, 1, 4]}),
    "blocked": pl.DataFrame({"user": [6, 9], "item": ["i5", "i40"]}),
}
DENSITY = rs.Density(match=0.8, history_slope=0.3, pool_slope=0.3, novelty=0.3, exposure=0.3)


@dataclass
class Shop:
    candidates: pl.DataFrame
    """With some items that were had, and the column `score_other`, which knows the most."""
    events: pl.DataFrame
    truth: pl.DataFrame
    items: pl.DataFrame
    space: rs.Embeddings

    def request(self, user, sources=False):
        """The arguments of `rerank_one`, with the candidates in another order."""
        own = self.candidates.filter(user=user).reverse()
        return {
            "candidates": own["item"].to_list(),
            "scores": own["score"].to_numpy(),
            "embeddings": self.space,
            "history": self.events.filter(user=user)["item"].to_list(),
            "user": user,
            "sources": {"other": own["score_other"].to_numpy()} if sources else None,
        }

    def tuned(self, method=DENSITY, rules=None, repeats="exclude", learned=True, blend=None):
        space = blend.onto(self.space) if blend else self.space
        batch = PreparedBatch.prepare(
            *(self.candidates, space, 6, self.events),
            items=self.items,
            columns=method.columns(),
            find_category=True,
            rules=rules and rs.Rules(**rules),
            reading=EventOptions(repeats=repeats),
        )
        gain = None
        if learned:
            truth = batch.policy.hits(rs.ItemLists.from_frame(self.truth), batch.history)
            side = rs.Embeddings(self.space.vectors[:, :3], self.space.ids)
            gain, batch = cross_fit(batch, truth, {"side": side})
            assert gain.model, gain.note
        return rs.Tuned(TunedState.fit(method, gain, batch, blend))


@cache
def shop():
    rng = np.random.default_rng(0)
    names = np.array([f"i{item}" for item in range(ITEMS)])
    vectors = unit(rng.normal(0.2, 1, (ITEMS, 8)))
    candidates, events, truth = [], [], []
    for user in range(USERS):
        liking = vectors[:300] @ unit(rng.normal(size=(1, 8)))[0]
        liked = rng.permutation(np.argsort(-liking)[:20])
        past = rng.choice(liked[:12], 1 + user % 25)
        times = 1_700_000_000 + np.sort(rng.choice(10**6, len(past), replace=False))
        events += zip([user] * len(past), names[past], times, strict=True)
        truth += [(user, names[item]) for item in {*liked[12:], *past[-2:]}]
        scores = liking + rng.normal(0, 0.6, len(liking))
        other = np.round(liking + np.isin(np.arange(300), liked) + rng.normal(0, 0.6, 300), 1)
        for item in np.argsort(-scores)[:POOL]:
            candidates.append((user, names[item], scores[item], other[item] if item % 9 else None))
        candidates.append((user, f"new {user % 3}", 1.5, None))
    vectors[::17] = 0
    number = np.arange(ITEMS)
    items = {
        "item": names,
        "brand": (number % 9).astype(str),
        "supplier": np.array(["small", "local", "big"])[number // 9 % 3],
        "category": [f"{at % 5}|{at % 3}" for at in number],
        "margin": 1.0 + number % 7,
    }
    return Shop(
        pl.DataFrame(candidates, ["user", "item", "score", "score_other"], orient="row"),
        pl.DataFrame(events, ["user", "item", "timestamp"], orient="row"),
        pl.DataFrame(truth, ["user", "item"], orient="row"),
        pl.DataFrame(items),
        rs.Embeddings(vectors, names),
    )


def by_user(slates):
    return dict(slates.to_frame().group_by("user").agg("item").rows())
