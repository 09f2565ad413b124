"""The catalogue's interests: clusters of items, with names that people can read."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, plain
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats

INTERESTS = 12
_DRAWS, _RESTARTS, _ITEMS_IN_AN_INTEREST = 4_000, 4, 5
_NAME_PARTS, _SHOWN_TITLES, _LEAST_LIFT, _LEAST_ITEMS = 3, 3, 1.5, 3


@dataclass(frozen=True, eq=False)
class Interests:
    """Numbered from the most liked."""

    ids: Ids
    of_items: Indices
    """-1 for an item without a vector."""
    likes: Offsets
    typicality: Doubles
    """Each item's cosine to the centre of its interest."""
    table: pl.DataFrame

    @classmethod
    def fit(cls, space: Embeddings, stats: LogStats, count: int, seed: int) -> Self:
        """Spherical k-means on items drawn by their likes. `space` is over the log's items."""
        import faiss

        likes = stats.item_counts * space.has_vector
        count = min(count, max(1, int(np.count_nonzero(likes)) // _ITEMS_IN_AN_INTEREST))
        chance = likes / likes.sum() if likes.any() else None
        drawn = np.random.default_rng(seed).choice(len(likes), _DRAWS, p=chance)
        means = faiss.Kmeans(
            space.dimensions,
            count,
            spherical=True,
            nredo=_RESTARTS,
            seed=seed % 2**31,
            max_points_per_centroid=_DRAWS,
        )
        # On so few vectors, threads cost more than they save.
        with threadpool_limits(1):
            means.train(space.vectors[drawn])
        cosines = space.vectors @ np.asarray(means.centroids).T
        nearest = cosines.argmax(axis=1)
        sizes = np.bincount(nearest, likes)
        order = np.argsort(-sizes, kind="stable")
        of_items = plain(np.where(likes > 0, np.argsort(order)[nearest], -1), np.int32)
        items = np.bincount(of_items + 1)[1:]
        table = {"share": sizes[order[: len(items)]] / max(likes.sum(), 1), "items": items}
        return cls(space.ids, of_items, likes, cosines.max(axis=1), pl.DataFrame(table))

    def named(self, labels: ItemLists | None, titles: pl.Series | None) -> Self:
        """By each item's `labels`, or else by the words of its title, and by well-known items."""
        items = pl.DataFrame(
            {
                "interest": self.of_items,
                # Between counting items and counting likes, so that no one hit names an interest.
                "weight": np.sqrt(self.likes),
                "fame": self.likes * np.maximum(self.typicality, 0) ** 4,
                "title": self.ids.text if titles is None else titles,
            }
        )
        if labels is not None:
            terms = items[labels.users].with_columns(term=labels.item_ids.text.gather(labels.items))
        else:
            words = pl.col("title").str.to_lowercase().str.extract_all(r"\p{L}[\p{L}\p{M}]{2,}")
            terms = items.with_columns(term=words.list.unique()).explode("term").drop_nulls("term")
        items, rows = items.filter(pl.col("interest") >= 0), []
        scores = _distinctive(terms.filter(pl.col("interest") >= 0), items)
        for number in range(len(self.table)):
            own = pl.col("interest") == number
            best = items.filter(own).sort("fame", "title", descending=True)["title"]
            known = best.unique(maintain_order=True).head(_SHOWN_TITLES).to_list()
            name = ", ".join(scores.filter(own)["term"].head(_NAME_PARTS)) or f"Like {known[0]}"
            rows.append({"interest": f"{number + 1}. {name}", "well_known": known})
        names = pl.DataFrame(rows, {"interest": pl.String, "well_known": pl.List(pl.String)})
        return replace(self, table=names.hstack(self.table))

    def shares(self, lists: ItemLists) -> Floats:
        """(lists, interests): the share of each list's items, by weight, in each interest."""
        width = len(self.table) + 1
        interest = np.append(self.of_items, -1)[self.ids.locate(lists.item_ids)]
        cells = lists.users.astype(np.int64) * width + (interest + 1)[lists.items]
        sums = np.bincount(cells, lists.values, len(lists) * width).reshape(-1, width)[:, 1:]
        return plain(sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-30), np.float32)


def _distinctive(terms: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """Each interest's terms by p · log(p / q), for their shares p of it and q of the catalogue."""
    sizes = items.group_by("interest").agg(size=pl.col("weight").sum())
    found = terms.group_by("interest", "term").agg(pl.col("weight").sum(), items=pl.len())
    share = pl.col("weight") / pl.col("size")
    lift = share * items["weight"].sum() / pl.col("weight").sum().over("term")
    scored = found.join(sizes, "interest").with_columns(lift=lift, score=share * lift.log())
    marked = scored.filter(pl.col("lift") >= _LEAST_LIFT, pl.col("items") >= _LEAST_ITEMS)
    return marked.sort(-pl.col("score").round(9), "term")
