"""The charts of a breadth analysis."""

from html import escape

import numpy as np
import polars as pl

from recsys.analytics.breadth.analysis import Breadth
from recsys.analytics.breadth.outcomes import AS_IS
from recsys.experiment.details.distributions import histograms
from recsys.report.charts import AMBER, BLUE, GREY, INK, Figure, figure_of, interval_chart, series

_MOST_COHORTS, _MOST_TICKS = 30, 8
_SCALE = "Density (broad to narrow)"


def breadth_charts(found: Breadth) -> dict[str, Figure]:
    charts = {"breadth": _distribution(found)}
    if found.interests is not None:
        charts["interests"] = _interests(found.interests)
    if found.cohorts is not None and len(rows := found.cohorts.drop_nulls("low")[:_MOST_COHORTS]):
        names = [str(name) for name in rows.to_series()]
        charts["cohorts"] = interval_chart(names, rows.to_dicts(), "mean", {"title": _SCALE})
    if found.windows is not None and len(rows := found.windows.drop_nulls("shift_low")):
        charts["windows"] = _windows(rows)
    if found.outcome_thirds is not None:
        for at, (name, kind) in enumerate(found.figures["outcomes_asked"].items(), 1):
            if len(rows := found.outcome_thirds.filter(outcome=name).drop_nulls("mean")):
                charts[f"outcome_{at}"] = _outcome(rows, name, kind)
    return charts


def _distribution(found: Breadth) -> Figure:
    columns = {"history": "density", "slates": "slate_density"}
    shown = {name: column for name, column in columns.items() if column in found.users}
    binned = histograms({name: found.users[column].to_numpy() for name, column in shown.items()})
    traces = [
        series(name, x=binned["centres"], y=shares, type="bar", opacity=0.6)
        for name, shares in binned["shares"].items()
    ]
    if (chance := found.figures["mean_random"]) is not None:
        top, line = float(np.max([*binned["shares"].values()])), {"color": INK, "dash": "dot"}
        name = "Choosing by popularity alone"
        traces.append(
            {"x": [chance] * 2, "y": [0, top], "mode": "lines", "name": name, "line": line}
        )
    figure = figure_of(traces, {"title": _SCALE}, {"title": "Share of users", "tickformat": ".0%"})
    figure["layout"]["barmode"] = "overlay"
    return figure


def _interests(interests: pl.DataFrame) -> Figure:
    places = [*range(len(interests))]
    names = [escape(name[:29] + "…" if name[30:] else name) for name in interests["interest"]]
    bars = {"type": "bar", "orientation": "h", "x": interests["share"].to_list(), "y": places}
    down = {"tickvals": places, "ticktext": names, "autorange": "reversed", "ticklabelstandoff": 8}
    across = {"title": "Share of likes", "tickformat": ".0%"}
    trace = bars | {"marker": {"color": BLUE}, "hoverinfo": "x"}
    return figure_of([trace], across, down, 90 + 24 * len(places))


def _windows(rows: pl.DataFrame) -> Figure:
    starts = rows["window"].cast(pl.String)
    trace = _with_whiskers(rows, "shift", "shift_", BLUE) | {"x": starts.to_list()}
    trace |= {"mode": "lines+markers", "text": rows["period"].to_list(), "hoverinfo": "text+y"}
    step = -(-len(rows) // _MOST_TICKS)
    across = {"tickvals": starts[::step].to_list(), "ticktext": rows["period"][::step].to_list()}
    up = {"title": "Change in density (up is narrower)", "zeroline": True, "zerolinecolor": GREY}
    return figure_of([trace], across, up)


def _outcome(rows: pl.DataFrame, name: str, kind: str) -> Figure:
    traces = []
    for (basis,), part in rows.group_by("basis", maintain_order=True):
        colour, aside = (AMBER, -0.06) if basis == AS_IS else (BLUE, 0.06)
        places = {"x": [at + aside for at in range(len(part))], "name": basis.capitalize()}
        trace = {"mode": "lines+markers", "hoverinfo": "y"}
        traces.append(_with_whiskers(part, "mean", "", colour) | places | trace)
    thirds = rows["third"].unique(maintain_order=True).str.to_titlecase().to_list()
    across = {"title": "Users in thirds, by density", "tickvals": [0, 1, 2], "ticktext": thirds}
    up = {"title": escape(name[:1].upper() + name[1:40])}
    return figure_of(traces, across, up | ({"tickformat": ".1~%"} if kind == "share" else {}))


def _with_whiskers(rows: pl.DataFrame, value: str, ends: str, colour: str) -> Figure:
    whiskers = {
        "array": (rows[f"{ends}high"] - rows[value]).to_list(),
        "arrayminus": (rows[value] - rows[f"{ends}low"]).to_list(),
        "thickness": 1.5,
    }
    return {"y": rows[value].to_list(), "error_y": whiskers, "marker": {"color": colour, "size": 8}}
