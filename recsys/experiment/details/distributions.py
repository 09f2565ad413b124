"""Many values reduced to the few that a chart needs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.arrays import Doubles


def rounded(values: ArrayLike) -> Any:
    return np.round(np.asarray(values, np.float64), 4).tolist()


def histograms(series: Mapping[str, Doubles]) -> dict[str, Any]:
    """Each series' share of values in common bins, which span all but the outer 1%."""
    known = {name: values[~np.isnan(values)] for name, values in series.items()}
    known = {name: values for name, values in known.items() if len(values)}
    ends = np.array([np.quantile(values, [0.005, 0.995]) for values in known.values()])
    edges = np.linspace(ends.min() - 0.005, ends.max() + 0.005, 41)
    return {
        "centres": rounded((edges[1:] + edges[:-1]) / 2),
        "shares": {
            name: rounded(np.histogram(values, edges)[0] / len(values))
            for name, values in known.items()
        },
    }


def mean_by_quantile(series: Mapping[str, Doubles], by: str) -> dict[str, list[float]]:
    """The mean of every series within each tenth of the series `by`."""
    edges = np.quantile(series[by], np.arange(1, 10) / 10)
    tenth = np.searchsorted(edges, series[by])
    sizes = np.bincount(tenth)
    return {
        name: rounded(np.bincount(tenth, values)[sizes > 0] / sizes[sizes > 0])
        for name, values in series.items()
    }
