"""Coverage of intervals, and error rates of the comparison.

python -m evaluation.quality.density_simulation

A mixture's true density is |E x|², taken from 400,000 draws.
"""

import numpy as np
from scipy.optimize import brentq

import recsys as rs
from recsys.density.intervals import estimate

DIMENSIONS, INTERVAL_TRIALS, TEST_TRIALS = 32, 2_000, 1_000
MIXES = {
    "one cluster": [1.0],
    "two equal": [0.5, 0.5],
    "70/10/10/10": [0.7, 0.1, 0.1, 0.1],
    "isotropic": [],
    "90/10": [0.9, 0.1],
}


def draw(rng, n, shares, spread, axis=0, per_document=1):
    """Around orthogonal centres. A document's rows share their centre and half their noise."""
    documents = n // per_document
    points = np.repeat(rng.normal(size=(documents, DIMENSIONS)), per_document, axis=0)
    points = spread * (points + rng.normal(size=points.shape)) / np.sqrt(2)
    if shares:
        centre = np.repeat(rng.choice(len(shares), documents, p=shares), per_document)
        points[np.arange(len(points)), axis + centre] += 1
    return points


def truth(shares, spread, n=400_000):
    return rs.semantic_density(draw(np.random.default_rng(0), n, shares, spread))


def coverage(rng, shares, spread, n, true):
    space = rs.Embeddings(draw(rng, n * INTERVAL_TRIALS, shares, spread))
    lists = rs.ItemLists.from_arrays(np.arange(len(space)).reshape(-1, n))
    found = estimate(lists, space).to_frame()
    return ((found["low"] <= true) & (true <= found["high"])).mean()


def rejections(rng, a, b, shared=False):
    count = 0
    for trial in range(TEST_TRIALS):
        first, second = draw(rng, **a), draw(rng, **b)
        names = [np.arange(side["n"]) // side.get("per_document", 1) for side in (a, b)]
        if shared:
            second = (first + second - np.eye(DIMENSIONS)[0]) / np.sqrt(2)
            second[:, 0] += 1 - 1 / np.sqrt(2)
        clusters = names[0], names[1] + (0 if shared else len(first))
        found = rs.compare_densities(first, second, clusters=clusters, permutations=499, seed=trial)
        count += found.p_value < 0.05
    return count / TEST_TRIALS


def main():
    rng, sizes = np.random.default_rng(1), (5, 10, 20, 50, 200)
    print("Coverage of 95% intervals at n =", sizes)
    for spread in (0.12, 0.03):
        for name, shares in MIXES.items():
            true = truth(shares, spread)
            held = [f"{coverage(rng, shares, spread, n, true):.1%}" for n in sizes]
            print(f"{name}, spread {spread} |", " | ".join(held))

    one, two = {"shares": [1.0], "spread": 0.12}, {"shares": [0.5, 0.5], "spread": 0.12}
    uneven = {"shares": MIXES["70/10/10/10"], "spread": 0.12}

    def as_dense_as(mix):
        target = truth(**mix)
        spread = brentq(lambda s: truth([1.0], s, 100_000) - target, 0.1, 0.5, xtol=1e-5)
        return {"shares": [1.0], "spread": spread}

    loose, other = as_dense_as(two), as_dense_as(uneven)
    wider, apart = one | {"spread": 0.14}, {"axis": 5}
    fives, twos = {"per_document": 5}, {"per_document": 2}
    cases = {
        "alike": (one, 30, one, 30),
        "isotropic": (one | {"shares": []}, 30, one | {"shares": []}, 30),
        "centroids apart": (one, 30, one | apart, 30),
        "documents of 5": (two | fives, 100, two | fives, 100),
        "documents of 5 and of 2": (one | fives, 75, one | twos, 200),
        "the same documents on both sides": (one | fives, 100, one | fives, 100, True),
        "two tight clusters, one loose": (two, 20, loose, 200),
        "one loose cluster, two tight": (loose, 20, two, 200),
        "70/10/10/10, one loose": (uneven, 20, other, 200),
        "one loose, 70/10/10/10": (other, 20, uneven, 200),
        "power: spread 0.12 and 0.14": (one, 30, wider, 30),
        "power: the same, centroids apart": (one, 30, wider | apart, 30),
    }
    print("Share of p < 0.05; densities are equal except under 'power'")
    for name, (a, n, b, m, *shared) in cases.items():
        print(f"{name} | {n}, {m} | {rejections(rng, a | {'n': n}, b | {'n': m}, *shared):.1%}")


if __name__ == "__main__":
    main()
