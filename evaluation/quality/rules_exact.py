"""Small random pools with random rules, and their best slates by exhaustive search."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, permutations

import numpy as np
import polars as pl
from scipy import sparse
from scipy.optimize import linprog

import recsys as rs

BRANDS, TAGS = "abcde", "wxyz"


@cache
def orders(n, k):
    return np.array(list(permutations(range(n), k)), np.int8)


@dataclass
class Case:
    scores: np.ndarray
    vectors: np.ndarray
    labels: dict
    """For each column, an (items, labels) matrix of booleans."""
    k: int
    max_per: dict
    apart: dict
    minimums: list
    """Column, label's index, how many, and within how many ranks."""
    pin: dict

    @classmethod
    def random(cls, rng, sizes=(8, 12), lengths=(3, 5)):
        n, k = rng.integers(*sizes, endpoint=True), int(rng.integers(*lengths, endpoint=True))
        labels = {
            "brand": np.eye(len(BRANDS), dtype=bool)[rng.integers(rng.integers(3, 6), size=n)],
            "supplier": np.eye(3, dtype=bool)[rng.choice(3, n, p=[0.35, 0.25, 0.4])],
            "tags": rng.random((n, len(TAGS))) < 0.3,
        }
        max_per = {"brand": int(rng.integers(1, 4))} if rng.random() < 0.6 else {}
        max_per |= {"tags": int(rng.integers(2, 4))} if rng.random() < 0.25 else {}
        apart = {"brand": int(rng.integers(2, 4))} if rng.random() < 0.7 else {}
        apart |= {"tags": 2} if rng.random() < 0.15 else {}
        minimums = [
            (column, label, int(rng.integers(1, 3)), int(rng.choice([k, rng.integers(2, k + 1)])))
            for column, label, chance in (
                ("supplier", 0, 1),
                ("supplier", 1, 0.3),
                ("tags", 0, 0.3),
            )
            if rng.random() < chance
        ]
        pin = {int(rng.integers(1, k + 1)): int(rng.integers(n))} if rng.random() < 0.3 else {}
        vectors = rng.normal(0.3, 1, (n, 6))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return cls(rng.random(n), vectors, labels, k, max_per, apart, minimums, pin)

    def keeps_rules(self, slates):
        """For each row of (slates, k) positions."""
        kept = np.ones(len(slates), bool)
        for rank, item in self.pin.items():
            kept &= slates[:, rank - 1] == item
        for column, label, least, within in self.minimums:
            kept &= self.labels[column][slates[:, :within], label].sum(axis=1) >= least
        for column, apart in self.apart.items():
            alike = self.labels[column] @ self.labels[column].T
            for first, second in combinations(range(self.k), 2):
                if second - first < apart:
                    kept &= ~alike[slates[:, first], slates[:, second]]
        for column, most in self.max_per.items():
            kept[kept] = self.labels[column][slates[kept]].sum(axis=1).max(axis=1) <= most
        return kept

    def objective(self, slates, diversity):
        """`Density`'s. At a diversity of 0 it is the discounted gain."""
        gain = (self.scores - self.scores.min()) / np.ptp(self.scores)
        discount = 1 / np.log2(np.arange(self.k) + 2)
        cosines = self.vectors @ self.vectors.T
        pairs = [cosines[slates[:, a], slates[:, b]] for a, b in combinations(range(self.k), 2)]
        worth = gain[slates] @ discount / discount.sum()
        return (1 - diversity) * worth - diversity * np.mean(pairs, axis=0)

    def allowed(self):
        everything = orders(len(self.scores), self.k)
        return everything[self.keeps_rules(everything)]

    def explained(self, reranker):
        """The re-ranker's slate, as `explain` gives it."""
        n = len(self.scores)
        items = {
            column: ["|".join(f"L{label}" for label in np.flatnonzero(row)) for row in matrix]
            for column, matrix in self.labels.items()
        }
        rules = rs.Rules(
            max_per=self.max_per,
            apart=self.apart,
            at_least=["{}=L{}:{}@{}".format(*minimum) for minimum in self.minimums],
            pin=self.pin,
        )
        pool = rs.ItemLists.from_arrays([np.arange(n)], [self.scores])
        table = pl.DataFrame({"item": range(n), **items})
        return reranker.explain(pool, self.vectors, self.k, items=table, rules=rules)


def best_with_share(gains, in_group, weights, share):
    """The linear program's optimum: the most gain when the group has this share of all slots.

    `gains` and `in_group` are (lists, candidates), and `weights` are the falling ranks' worth. A
    list's best slate with j of the group is known, so the program only mixes those slates.
    """
    lists, k = len(gains), len(weights)
    ours, others = (-np.sort(np.where(own, -gains, np.inf))[:, :k] for own in (in_group, ~in_group))
    slates = [np.hstack([ours[:, :j], others[:, : k - j]]) for j in range(k + 1)]
    worth = np.stack([-np.sort(-slate) @ weights for slate in slates], axis=1).ravel()
    possible = np.isfinite(worth)
    found = linprog(
        -worth[possible],
        A_ub=-np.tile(np.arange(k + 1), lists)[None, possible],
        b_ub=[-share * lists * k],
        A_eq=sparse.kron(sparse.eye(lists), np.ones(k + 1)).tocsc()[:, possible],
        b_eq=np.ones(lists),
    )
    return -found.fun
