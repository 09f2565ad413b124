"""The charts of a run's page."""

from html import escape
from itertools import cycle

from recsys.report.charts import (
    AMBER,
    BLUE,
    GREY,
    INK,
    Figure,
    figure_of,
    health_charts,
    histogram_chart,
    interval_chart,
    series,
)
from recsys.report.run import wording
from recsys.report.wording import Summary, heading

LEAST_USERS = 10
_METHOD_COLOURS = (BLUE, AMBER, "#00976c", "#c2549a", "#49aee3", "#cf4a1c", "#7656c9", "#77742a")


def run_charts(summary: Summary, details: Summary) -> dict[str, Figure]:
    charts = {}
    if axes := default_axes(summary, details):
        charts["trade_off"] = trade_off(details, *axes)
    charts |= {f"segments_{name}": _segments(details["segments"], name) for name in ("ndcg", "ild")}
    if density := details["density"]:
        charts |= {"density": _density(density), "breadth": histogram_chart(density["histograms"])}
    charts["exposure"] = _exposure(details["exposure"])
    charts["popularity"] = _popularity(details["exposure"])
    return charts | (health_charts(details["health"]) if details["health"] else {})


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
    traces.append(_landmark(found["origin"].capitalize(), 0, 0, "diamond", INK))
    if chosen := found["chosen"]:
        traces.append(_landmark("Chosen", chosen[x], chosen[y], "star", "#ffd23e"))
    across, up = (_change_axis(name, found["origin"]) for name in (x, y))
    return figure_of(traces, across, up, height=460)


def _hover(fields: dict[str, float]) -> str:
    return escape(wording.setting(fields)).replace(", ", "<br>")


def _landmark(name: str, x: float, y: float, symbol: str, colour: str) -> Figure:
    size = 20 if symbol == "star" else 12
    marker = {"symbol": symbol, "size": size, "color": colour, "line": {"color": INK, "width": 1}}
    return (
        {"x": [x], "y": [y], "name": name, "mode": "markers+text", "marker": marker}
        | {"text": [f"<b>{name}</b>"], "textposition": "top center", "showlegend": False}
        | {"hovertemplate": "%{x:+.1%}, %{y:+.1%}", "cliponaxis": False}
    )


def _change_axis(metric: str, origin: str = "base") -> Figure:
    title = f"{escape(heading(metric))}, change from {wording.ORIGINS[origin]}"
    return {"title": title, "tickformat": "+.1~%", "zeroline": True, "zerolinecolor": GREY}


def _segments(segments: list[Summary], metric: str) -> Figure:
    everyone, *groups = segments
    thirds = [row for row in groups if row["by"] in ("breadth", "activity")]
    shown = [everyone, *(row for row in thirds if row["users"] >= LEAST_USERS)]
    names = [wording.segment(row) for row in shown]
    axis = _change_axis(metric) | {"rangemode": "tozero"}
    return interval_chart(names, [row[metric] for row in shown], "change", axis)


def _density(found: Summary) -> Figure:
    dots, trend = found["dots"], found["trend"]
    traces = [
        series(name, x=dots["history"], y=dots[name], mode="markers", opacity=0.25)
        | {"showlegend": False, "hoverinfo": "skip"}
        for name in ("base", "tuned")
    ]
    traces += [
        series(name, x=trend["history"], y=trend[name], mode="lines+markers")
        for name in ("base", "tuned")
    ]
    ends = [trend["history"][0], trend["history"][-1]]
    line = {"color": INK, "dash": "dot", "width": 1.5}
    traces.append({"x": ends, "y": ends, "mode": "lines", "name": "Slate = history", "line": line})
    return figure_of(traces, {"title": "History density"}, {"title": "Slate density"})


def _exposure(found: Summary) -> Figure:
    traces = [
        series(name, x=found["ranks"], y=spread["cumulative"], mode="lines")
        for name, spread in found["systems"].items()
    ]
    across = {"title": "Number of items, most frequent first", "type": "log", "dtick": 1}
    return figure_of(traces, across, {"title": "Share of all slots", "tickformat": ".0%"})


def _popularity(found: Summary) -> Figure:
    cuts = [f"{100 * cut:g}" for cut in found["cuts"]]
    bands = [f"Top {cuts[0]}%", *map("{}–{}%".format, cuts, cuts[1:]), "The rest"]
    traces = [
        series(name, type="bar", x=bands, y=spread["bands"])
        for name, spread in found["systems"].items()
    ]
    across = {"title": "Items by popularity in training"}
    return figure_of(traces, across, {"title": "Share of all slots", "tickformat": ".0%"})
