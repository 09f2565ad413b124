"""Whether breadth measures taste: python -m evaluation.quality.breadth STUDY DATA [TRIALS] [SET...]

real      what density goes with, and how near the re-ranker's targets come to it
shuffled  findings in logs that have no taste, in the taste space and in given embeddings; users
          are sampled down to 100,000 likes
baskets   how often two halves of one customer's invoices differ
planted   how well a known breadth is recovered
"""

import logging
import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import spearmanr

import recsys as rs
from evaluation.datasets import STUDY_SETS, events_file
from recsys.candidates.taste import fit_taste
from recsys.density.bias import Bias

PERIODS = {
    "ml-latest-small": "1y",
    "movietweetings-100k": "1mo",
    "online-retail": "1q",
    "amazon-beauty": "1y",
    "amazon-books": "1y",
}
LEAST_LIKES, MOST_LIKES = 15, 100_000


def shuffle(likes, rng, period=None):
    """The items dealt out again, keeping each user's and item's count (in each period)."""
    if period:
        likes = likes.sort("timestamp", maintain_order=True)
        pools = likes["timestamp"].dt.truncate(period).rle_id().to_numpy().astype(np.int64)
    else:
        likes, pools = likes.select("user", "item"), np.zeros(len(likes), np.int64)
    users, items = (
        likes[name].rank("dense").to_numpy().astype(np.int64) for name in ("user", "item")
    )
    users, sizes = users * (items.max() + 1), np.bincount(pools)
    order = np.lexsort((rng.random(len(pools)), pools))
    for _ in range(100):
        # A user who was dealt an item twice swaps one for an item that they lack.
        pairs = users + items[order]
        held, firsts = np.unique(pairs, return_index=True)
        twice = np.delete(np.arange(len(pairs)), firsts)
        if len(twice) <= len(pairs) // 10_000:
            break
        other = (sizes.cumsum() - sizes)[pools[twice]] + rng.integers(sizes[pools[twice]])
        free = np.bincount(np.r_[twice, other])[other] == 1
        for taker, giver in ((twice, other), (other, twice)):
            wanted = users[taker] + items[order[giver]]
            free &= held[np.searchsorted(held[:-1], wanted)] != wanted
        twice, other = twice[free], other[free]
        order[twice], order[other] = order[other], order[twice]
    return likes.with_columns(pl.col("item").gather(order))


def plant(rng, users=1_000, items=1_500, topics=12, median=40):
    """Likes, and each user's chance that two of theirs share a topic.

    Users differ in that, in their activity, and in how much they prefer popular items.
    """
    topic, fame = rng.integers(topics, size=items), rng.lognormal(0, 1.2, items)
    evenness = np.exp(rng.uniform(np.log(0.02), np.log(2), (users, 1)))
    mix = rng.gamma(evenness, size=(users, topics)) + 1e-9
    mix /= mix.sum(axis=1, keepdims=True)
    counts = np.clip(rng.lognormal(np.log(median), 0.7, users), LEAST_LIKES, items // topics)
    chance = fame ** rng.uniform(0.2, 1.5, (users, 1))
    chance *= (mix / (chance @ np.eye(topics)[topic]))[:, topic]
    order = np.argsort(rng.exponential(size=chance.shape) / chance, axis=1)
    user, place = np.nonzero(np.arange(items) < counts[:, None])
    return pl.DataFrame({"user": user, "item": order[user, place]}), (mix**2).sum(axis=1), topic


def correlation(a, b, among=True):
    a, b = np.asarray(a, float), np.asarray(b, float)
    known = ~np.isnan(a + b) & among
    return spearmanr(a[known], b[known]).statistic


def popularity(history):
    """The mean log of the number of users that each user's items have."""
    return history.sum(np.log(history.item_counts[history.items])) / np.maximum(history.lengths, 1)


def shared_audience(history, users):
    """With no model: how many other users like both of two of a user's items, over chance."""
    liked = history.to_csr().astype(bool).astype(np.float32).tocsc()
    found = np.full(len(history), np.nan)
    for user in users:
        items = history.items[history.offsets[user] : history.offsets[user + 1]]
        shared, others = liked[:, items] @ np.ones(len(items)), history.item_counts[items] - 1.0
        pairs = (shared * (shared - 1)).sum() - len(items) * (len(items) - 1)
        found[user] = pairs / max(others.sum() ** 2 - others @ others, 1)
    return found


def chance_findings(likes, space=None):
    """The users' table, and what `breadth` says of them, and of the light against the heavy."""
    # A user with one like has no density, and may be a whole third of a log.
    sizes = likes.group_by("user").len().filter(pl.col("len") > 1).sort("len", "user")
    sizes = sizes.with_columns(third=pl.int_range(pl.len()) * 3 // pl.len())
    found = rs.breadth(likes, space, users=sizes, by="third", compare=(0, 2), interests=0)
    heavy = found.users.filter(pl.col("third").cast(pl.Int64) == 2)
    return found.users, {
        "narrower": found.figures["narrower_than_random"],
        "of the active": (heavy["low"] > heavy["random"]).mean(),
        "reliability": found.figures["reliability"],
        "light v heavy": (found.comparisons["p_value"][0] or 1) < 0.05,
    }


def trend_findings(likes, period, space=None):
    found = rs.breadth(likes, space, window=period, interests=0)
    figures, own = found.figures, found.figures["user_trends"]
    plain, equal = (found.outcomes["p_value"].to_numpy() < 0.05).reshape(-1, 2).mean(axis=0)
    return {
        "trend": figures["trend"]["p_value"] < 0.05,
        "own trends": (own["narrowing"] + own["broadening"]) / own["users"],
        "outcomes": plain,
        "at equal activity": equal,
    }


def real(folder, name, _):
    history = rs.ItemLists.from_frame(events_file(folder, name))
    items = folder / name / STUDY_SETS[name].items
    found = rs.breadth(history, items=items, interests=0)
    density, long = found.users["density"].to_numpy(), history.lengths >= LEAST_LIKES
    taste = fit_taste(history)
    plain = rs.densities(history, taste)
    line = Bias.fit(history, taste).corrected(plain).density
    categories = found.users.get_column("category_density", default=pl.Series(density * np.nan))
    audience = shared_audience(history, np.flatnonzero(long)[:: 1 + long.sum() // 2_500])
    yield {
        "reliability": found.figures["reliability"],
        "narrower": found.figures["narrower_than_random"],
        "popularity": correlation(density, popularity(history), long),
        "popularity, all users": correlation(density, popularity(history)),
        "popularity, with no model": correlation(audience, popularity(history)),
        "categories": correlation(density, categories, long)
        if "categories" in found.figures
        else np.nan,
        "in-sample bias": np.nanmean(plain.density - density),
        "targets' bias": np.nanmean(line - density),
        "in-sample error": np.nanmean(abs(plain.density - density)[long]),
        "targets' error": np.nanmean(abs(line - density)[long]),
        "targets' correlation": correlation(line, density, long),
    }


def shuffled(folder, name, trials):
    history = rs.ItemLists.from_frame(events_file(folder, name))
    history = history.sample(int(len(history) * min(MOST_LIKES / len(history.items), 1)), seed=0)
    likes = history.to_frame().drop("rank", "score")
    # Raw factors are mostly popularity, which makes them the hardest embeddings to be given.
    factors = rs.ALS().fit(history).embeddings
    for label, space in (("taste", None), ("given", rs.Embeddings(factors.vectors, factors.ids))):
        actual, rows = rs.interest_breadth(likes, space), []
        for rng in map(np.random.default_rng, range(trials)):
            users, row = chance_findings(shuffle(likes, rng), space)
            excess = [each["density"] - each["random"] for each in (users, actual)]
            row["twin"] = correlation(*excess)
            if period := PERIODS.get(name):
                row |= trend_findings(shuffle(likes, rng, period), period, space)
            rows.append(row)
        table = pl.DataFrame(rows)
        worst = table.select(pl.col("of the active", "reliability", "twin").abs().max())
        yield (
            {"space": label, "users": len(history), "trials": trials}
            | table.mean().row(0, named=True)
            | {f"most {key}": value for key, value in worst.row(0, named=True).items()}
        )


def baskets(folder, name, _):
    orders = pl.read_csv(events_file(folder, name), infer_schema=False).drop_nulls("CustomerID")
    taste = fit_taste(rs.ItemLists.from_frame(orders))
    half = pl.col("InvoiceNo").hash().rank("dense").over("CustomerID") % 2
    halves = orders.with_columns(CustomerID=pl.format("{} {}", "CustomerID", half))
    tested = None
    for label, events in (("invoices", halves), ("items", halves.drop("InvoiceNo", "InvoiceDate"))):
        users = rs.interest_breadth(events, taste, in_sample=False).drop_nulls("error")
        z = pl.col("density").diff().abs().last() / (pl.col("error") ** 2).sum().sqrt()
        pairs = users.group_by(pl.col("user").str.head(-2)).agg(z=z).drop_nulls()
        tested = pairs.select("user") if tested is None else tested
        pairs = pairs.join(tested, "user")
        yield {"units": label, "customers": len(pairs), "differ": (pairs["z"] > 1.96).mean()}


def planted():
    for size in ((400, 800, 8, 30), (1_000, 1_500, 12, 40), (2_000, 3_000, 20, 30)):
        likes, truth, topic = plant(np.random.default_rng(0), *size)
        taste, known = (
            correlation(rs.interest_breadth(likes, space)["density"], truth)
            for space in (None, rs.Embeddings(np.eye(size[2])[topic]))
        )
        print(f"users, items, topics, likes {size}: {taste:.3f}; knowing the topics, {known:.3f}")


def main(study, folder=".", trials=20, *names):
    logging.disable(logging.WARNING)
    if study == "planted":
        planted()
        return
    for name in names or (["online-retail"] if study == "baskets" else STUDY_SETS):
        work = {"real": real, "shuffled": shuffled, "baskets": baskets}[study]
        for row in work(Path(folder), name, int(trials)):
            cells = (f"{k} {v:.3f}" if isinstance(v, float) else f"{k} {v}" for k, v in row.items())
            print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
