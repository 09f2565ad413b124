"""The five metrics in RecTools. It needs NumPy 1, so `peers.py` runs this in its own environment.

Prints the seconds and the value of each metric, as JSON, for the arrays in the given file.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
from rectools.metrics import (
    NDCG,
    CatalogCoverage,
    IntraListDiversity,
    MeanInvUserFreq,
    PairwiseHammingDistanceCalculator,
    Recall,
)

arrays = np.load(sys.argv[1])
reco, truth, history = (
    pd.DataFrame(arrays[name], columns=["user_id", "item_id", "rank"])
    for name in ("slates", "truth", "history")
)
truth, history = truth[["user_id", "item_id"]], history[["user_id", "item_id"]]
k, catalogue = int(reco["rank"].max()), np.arange(len(arrays["vectors"]))
# RecTools has no cosine ILD from vectors; this is its distance over as many binary features.
distances = PairwiseHammingDistanceCalculator(pd.DataFrame(arrays["vectors"] > 0))
metrics = {
    "recall": lambda: Recall(k).calc(reco, truth),
    "ndcg": lambda: NDCG(k, divide_by_achievable=True).calc(reco, truth),
    "coverage": lambda: CatalogCoverage(k, normalize=True).calc(reco, catalogue),
    "novelty": lambda: MeanInvUserFreq(k).calc(reco, history),
    "ild": lambda: IntraListDiversity(k, distances).calc(reco),
}
found = {}
for name, compute in metrics.items():
    times = []
    for _ in range(1 if name == "ild" else 3):
        start = time.perf_counter()
        value = compute()
        times.append(time.perf_counter() - start)
    found[name] = {"seconds": min(times), "value": float(value)}
print(json.dumps(found))
