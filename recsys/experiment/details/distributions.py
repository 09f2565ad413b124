"""Many values reduced to the few that a chart needs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from recsys.analytics.breadth.analysis import Breadth
from recsys.analytics.diagnosis.analysis import Diagnosis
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


def breadth_details(found: Breadth) -> dict[str, Any]:
    columns = {"history": found.figures["measure"], "random": "random", "slates": "slate_density"}
    series = {
        name: found.users[column].to_numpy()
        for name, column in columns.items()
        if column in found.users
    }
    return found.to_dict() | {"histograms": histograms(series)}


def health_details(found: Diagnosis) -> dict[str, Any]:
    """With the share of items that are in each number of neighbour lists; the last bin is open."""
    occurrence = np.minimum(found.items["occurrence"].to_numpy(), 5 * found.figures["k"])
    return found.to_dict() | {"occurrence": rounded(np.bincount(occurrence) / len(occurrence))}
