"""Plotly figures as plain dictionaries, which the page and notebooks share."""

from html import escape
from typing import TYPE_CHECKING, Any

from recsys.report.wording import Summary

if TYPE_CHECKING:
    from plotly import graph_objects

Figure = dict[str, Any]

INK, GRID, GREY, BLUE, AMBER = "#1c2430", "#e9ecf1", "#8892a0", "#1f5fd0", "#d98a00"
_SERIES = {
    "base": ("Before", GREY),
    "tuned": ("After", BLUE),
    "liked": ("Liked in the test", AMBER),
    "history": ("Histories", AMBER),
    "random": ("Random histories", GREY),
    "slates": ("Slates", BLUE),
}


def interval_chart(names: list[str], rows: list[Summary], value: str, axis: Figure) -> Figure:
    places = list(range(len(rows)))
    whiskers = {
        "x": [end for row in rows for end in (row["low"], row["high"], None)],
        "y": [place for at in places for place in (at, at, None)],
    } | {
        "mode": "lines+markers",
        "line": {"color": BLUE, "width": 2},
        "hoverinfo": "x",
        "marker": {"size": 3},
    }
    dots: Figure = {
        "x": [row[value] for row in rows],
        "y": places,
        "mode": "markers",
        "hoverinfo": "x",
    }
    dots["marker"] = {"color": BLUE, "size": 9}
    down = {
        "ticklabelstandoff": 8,
        "tickvals": places,
        "ticktext": [escape(name[:40]) for name in names],
    }
    figure = figure_of(
        [whiskers, dots], axis, down | {"autorange": "reversed"}, 90 + 28 * len(rows)
    )
    figure["layout"]["showlegend"] = False
    return figure


def histogram_chart(found: Summary) -> Figure:
    traces = [
        series(name, x=found["centres"], y=shares)
        | ({"type": "bar", "opacity": 0.55} if name == "history" else {"mode": "lines"})
        for name, shares in found["shares"].items()
    ]
    across = {"title": "Density (broad to narrow)"}
    return figure_of(traces, across, {"title": "Share of users", "tickformat": ".0%"})


def series(name: str, **trace: Any) -> Figure:
    label, colour = _SERIES[name]
    return {"name": label, "legendgroup": name, "marker": {"color": colour}, **trace}


def figure_of(traces: list[Figure], across: Figure, up: Figure, height: int = 340) -> Figure:
    def axis(given: Figure) -> Figure:
        title = {"text": given.get("title", ""), "standoff": 8, "font": {"size": 12}}
        return {"gridcolor": GRID, "zeroline": False, "automargin": True, **given, "title": title}

    layout = {
        "xaxis": axis(across),
        "yaxis": axis(up),
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 28, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "plot_bgcolor": "white",
        "hovermode": "closest",
    }
    return {"data": traces, "layout": layout}


def as_figures(figures: dict[str, Figure]) -> dict[str, "graph_objects.Figure"]:
    from plotly import graph_objects

    return {name: graph_objects.Figure(figure) for name, figure in figures.items()}
