"""Plotly figures as plain dictionaries, which the page and notebooks share."""

from html import escape
from itertools import cycle
from typing import Any

from recsys.analytics.breadth.cohorts import LEAST_USERS
from recsys.report import wording
from recsys.report.wording import Summary

Figure = dict[str, Any]

_INK, _GRID, _GREY, _BLUE, _AMBER = "#1c2430", "#e9ecf1", "#8892a0", "#1f5fd0", "#d98a00"
_METHOD_COLOURS = (_BLUE, _AMBER, "#00976c", "#c2549a", "#49aee3", "#cf4a1c", "#7656c9", "#77742a")
_SERIES = {
    "base": ("Before", _GREY),
    "tuned": ("After", _BLUE),
    "liked": ("Liked in the test", _AMBER),
    "history": ("Histories", _AMBER),
    "random": ("Random histories", _GREY),
    "slates": ("Slates", _BLUE),
}


def run_charts(summary: Summary, details: Summary) -> dict[str, Figure]:
    charts = {}
    if axes := default_axes(summary, details):
        charts["trade_off"] = trade_off(details, *axes)
    charts |= {f"segments_{name}": _segments(details["segments"], name) for name in ("ndcg", "ild")}
    if density := details["density"]:
        charts |= {"density": _density(density), "breadth": _histograms(density["histograms"])}
    charts["exposure"] = _exposure(details["exposure"])
    charts["popularity"] = _popularity(details["exposure"])
    return charts | (health_charts(details["health"]) if details["health"] else {})


def breadth_charts(found: Summary) -> dict[str, Figure]:
    charts = {"breadth": _histograms(found["histograms"])}
    if cohorts := [row for row in found.get("cohorts", []) if row["low"] is not None][:30]:
        names = [str(next(iter(row.values()))) for row in cohorts]
        charts["cohorts"] = _intervals(names, cohorts, "mean", {"title": "Mean density"})
    return charts


def health_charts(found: Summary) -> dict[str, Figure]:
    shares, k = found["occurrence"], found["k"]
    colours = [_AMBER if at == 0 or at >= 2 * k else _BLUE for at in range(len(shares))]
    bars = {"type": "bar", "y": shares, "marker": {"color": colours}, "name": ""}
    across = {"title": f"Neighbour lists that hold an item ({5 * k}: or more)"}
    figure = _figure([bars], across, {"title": "Share of items", "tickformat": ".0%"})
    return {"health": figure}


def default_axes(summary: Summary, details: Summary) -> list[str]:
    """What was asked for against NDCG; nothing if under two metrics can be compared."""
    asked, known = summary["goal"]["maximize"], details["trade_off"]["metrics"]
    liked = [asked[0] if len(asked) == 1 and asked != ["ndcg"] else "ild", "ndcg", *known]
    return [name for name in dict.fromkeys(liked) if name in known][:2] if len(known) > 1 else []


def trade_off(details: Summary, x: str, y: str) -> Figure:
    found, traces = details["trade_off"], []
    for (method, tried), colour in zip(found["methods"].items(), cycle(_METHOD_COLOURS)):
        shared = {"name": escape(method), "legendgroup": method}
        front_x, front_y = tried["fronts"][x][y]
        traces += [
            shared
            | {"x": front_x, "y": front_y, "mode": "lines+markers", "hoverinfo": "skip"}
            | {"line": {"color": colour, "width": 2}, "marker": {"size": 6}},
            shared
            | {"x": tried["changes"][x], "y": tried["changes"][y], "mode": "markers"}
            | {"marker": {"color": colour, "size": 6, "opacity": 0.3}, "showlegend": False}
            | {"text": [_hover(fields) for fields in tried["fields"]]}
            | {"hovertemplate": "%{x:+.1%}, %{y:+.1%}<br>%{text}"},
        ]
    traces.append(_landmark(found["origin"].capitalize(), 0, 0, "diamond", _INK))
    if chosen := found["chosen"]:
        traces.append(_landmark("Chosen", chosen[x], chosen[y], "star", "#ffd23e"))
    across, up = (_change_axis(name, found["origin"]) for name in (x, y))
    return _figure(traces, across, up, height=460)


def _hover(fields: dict[str, float]) -> str:
    return escape(wording.setting(fields)).replace(", ", "<br>")


def _landmark(name: str, x: float, y: float, symbol: str, colour: str) -> Figure:
    size = 20 if symbol == "star" else 12
    marker = {"symbol": symbol, "size": size, "color": colour, "line": {"color": _INK, "width": 1}}
    return (
        {"x": [x], "y": [y], "name": name, "mode": "markers+text", "marker": marker}
        | {"text": [f"<b>{name}</b>"], "textposition": "top center", "showlegend": False}
        | {"hovertemplate": "%{x:+.1%}, %{y:+.1%}", "cliponaxis": False}
    )


def _change_axis(metric: str, origin: str = "base") -> Figure:
    title = f"{escape(wording.heading(metric))}, change from {wording.ORIGINS[origin]}"
    return {"title": title, "tickformat": "+.1~%", "zeroline": True, "zerolinecolor": _GREY}


def _segments(segments: list[Summary], metric: str) -> Figure:
    everyone, *groups = segments
    thirds = [row for row in groups if row["by"] in ("breadth", "activity")]
    shown = [everyone, *(row for row in thirds if row["users"] >= LEAST_USERS)]
    names = [wording.segment(row) for row in shown]
    axis = _change_axis(metric) | {"rangemode": "tozero"}
    return _intervals(names, [row[metric] for row in shown], "change", axis)


def _intervals(names: list[str], rows: list[Summary], value: str, axis: Figure) -> Figure:
    places = list(range(len(rows)))
    whiskers = {
        "x": [end for row in rows for end in (row["low"], row["high"], None)],
        "y": [place for at in places for place in (at, at, None)],
    } | {
        "mode": "lines+markers",
        "line": {"color": _BLUE, "width": 2},
        "hoverinfo": "x",
        "marker": {"size": 3},
    }
    dots: Figure = {
        "x": [row[value] for row in rows],
        "y": places,
        "mode": "markers",
        "hoverinfo": "x",
    }
    dots["marker"] = {"color": _BLUE, "size": 9}
    down = {
        "ticklabelstandoff": 8,
        "tickvals": places,
        "ticktext": [escape(name[:40]) for name in names],
    }
    figure = _figure([whiskers, dots], axis, down | {"autorange": "reversed"}, 90 + 28 * len(rows))
    figure["layout"]["showlegend"] = False
    return figure


def _density(found: Summary) -> Figure:
    dots, trend = found["dots"], found["trend"]
    traces = [
        _series(name, x=dots["history"], y=dots[name], mode="markers", opacity=0.25)
        | {"showlegend": False, "hoverinfo": "skip"}
        for name in ("base", "tuned")
    ]
    traces += [
        _series(name, x=trend["history"], y=trend[name], mode="lines+markers")
        for name in ("base", "tuned")
    ]
    ends = [trend["history"][0], trend["history"][-1]]
    line = {"color": _INK, "dash": "dot", "width": 1.5}
    traces.append({"x": ends, "y": ends, "mode": "lines", "name": "Slate = history", "line": line})
    return _figure(traces, {"title": "History density"}, {"title": "Slate density"})


def _histograms(found: Summary) -> Figure:
    traces = [
        _series(name, x=found["centres"], y=shares)
        | ({"type": "bar", "opacity": 0.55} if name == "history" else {"mode": "lines"})
        for name, shares in found["shares"].items()
    ]
    across = {"title": "Density (broad to narrow)"}
    return _figure(traces, across, {"title": "Share of users", "tickformat": ".0%"})


def _exposure(found: Summary) -> Figure:
    traces = [
        _series(name, x=found["ranks"], y=spread["cumulative"], mode="lines")
        for name, spread in found["systems"].items()
    ]
    across = {"title": "Number of items, most frequent first", "type": "log", "dtick": 1}
    return _figure(traces, across, {"title": "Share of all slots", "tickformat": ".0%"})


def _popularity(found: Summary) -> Figure:
    cuts = [f"{100 * cut:g}" for cut in found["cuts"]]
    bands = [f"Top {cuts[0]}%", *map("{}–{}%".format, cuts, cuts[1:]), "The rest"]
    traces = [
        _series(name, type="bar", x=bands, y=spread["bands"])
        for name, spread in found["systems"].items()
    ]
    across = {"title": "Items by popularity in training"}
    return _figure(traces, across, {"title": "Share of all slots", "tickformat": ".0%"})


def _series(name: str, **trace: Any) -> Figure:
    label, colour = _SERIES[name]
    return {"name": label, "legendgroup": name, "marker": {"color": colour}, **trace}


def _figure(traces: list[Figure], across: Figure, up: Figure, height: int = 340) -> Figure:
    def axis(given: Figure) -> Figure:
        title = {"text": given.get("title", ""), "standoff": 8, "font": {"size": 12}}
        return {"gridcolor": _GRID, "zeroline": False, "automargin": True, **given, "title": title}

    layout = {
        "xaxis": axis(across),
        "yaxis": axis(up),
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 28, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": _INK},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "plot_bgcolor": "white",
        "hovermode": "closest",
    }
    return {"data": traces, "layout": layout}
