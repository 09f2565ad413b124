"""The charts of a run's page."""

from html import escape
from itertools import cycle

from recsys.report.analyses.health import health_charts
from recsys.report.charts import (
    AMBER,
    BLUE,
    GREY,
    INK,
    Figure,
    figure_of,
    histogram_chart,
    interval_chart,
    series,
)
from recsys.report.run import wording
from recsys.report.wording import LEAST_USERS, Summary, both_names

_METHOD_COLOURS = (BLUE, AMBER, "#00976c", "#c2549a", "#49aee3", "#cf4a1c", "#7656c9", "#77742a")
_MOST_GROUPS = 30
# The offers lie near each other, so each label has a side of its own.
_LABEL_SIDES = {"careful": "top left", "balanced": "top center", "bold": "top right"}


def run_charts(summary: Summary, details: Summary) -> dict[str, Figure]:
    charts, changed = {}, details["after"] != "base"
    if axes := default_axes(summary, details):
        charts["trade_off"] = trade_off(summary, details, *axes)
    for by, rows in wording.groupings(details["segments"]).items() if changed else ():
        shown = [row for row in rows if row["users"] >= LEAST_USERS][:_MOST_GROUPS]
        names = [
            f"{row['name'][:24]} ({row['users']:,})" if by else wording.segment(row)
            for row in shown
        ]
        for metric in ("ndcg", "ild") if len(shown) > (not by) else ():
            axis = _change_axis(metric) | {"rangemode": "tozero"}
            chart = interval_chart(names, [row[metric] for row in shown], "change", axis)
            charts[f"{by and 'by_'}{by or 'segments'}_{metric}"] = chart
    if density := details["density"]:
        charts |= {"density": _density(density), "breadth": histogram_chart(density["histograms"])}
    charts["exposure"] = _exposure(details["exposure"])
    if details["exposure"]["systems"]["base"]["bands"]:
        charts["popularity"] = _popularity(details["exposure"])
    return charts | (health_charts(details["health"]) if details["health"] else {})


def default_axes(summary: Summary, details: Summary) -> list[str]:
    """What accuracy is traded for, against NDCG; nothing if under two metrics can be compared."""
    known = details["trade_off"]["metrics"]
    liked = dict.fromkeys([summary["goal"]["gained"], "ndcg", *known])
    return [name for name in liked if name in known][:2] if len(known) > 1 else []


def trade_off(summary: Summary, details: Summary, x: str, y: str) -> Figure:
    """A dot's `customdata` is its method, and its place among that method's dots."""
    found, lines, dots = details["trade_off"], [], []
    places: dict[int, tuple[float, float]] = {}
    for (method, tried), colour in zip(found["methods"].items(), cycle(_METHOD_COLOURS)):
        shared = {"name": escape(method), "legendgroup": method}
        front_x, front_y = tried["fronts"][x][y]
        line = {"line": {"color": colour, "width": 1.5}, "hoverinfo": "skip"}
        lines.append(shared | {"x": front_x, "y": front_y, "mode": "lines"} | line)
        symbols = ["circle-open" if misses else "circle" for misses in tried["misses"]]
        points = {"x": tried["changes"][x], "y": tried["changes"][y]}
        dots.append(
            shared
            | points
            | {"marker": {"color": colour, "size": 8, "symbol": symbols, "opacity": 0.75}}
            | {"mode": "markers", "showlegend": False}
            | {"customdata": [[method, at] for at in range(len(symbols))]}
            | {"hovertemplate": "%{x:+.1%}, %{y:+.1%}<br>Click for more"}
        )
        places |= dict(
            zip(tried["trials"], zip(points["x"], points["y"], strict=True), strict=True)
        )
    origin = "Today" if summary["goal"]["against"] == "base" else "With rules"
    marks = [_landmark(origin, 0, 0, "diamond", INK, "bottom left")]
    chosen = summary["chosen"] and summary["chosen"]["trial"]
    for name, offer in summary["offers"].items():
        if offer["trial"] != chosen and offer["trial"] in places:
            side = _LABEL_SIDES[name]
            marks.append(
                _landmark(name.capitalize(), *places[offer["trial"]], "square-open", INK, side)
            )
    if point := found["chosen"]:
        marks.append(_landmark("Chosen", point[x], point[y], "star", "#ffd23e", "bottom center"))
    across, up = (_change_axis(name) for name in (x, y))
    figure = figure_of([*lines, *dots, *marks], across, up, height=460)
    figure["layout"]["margin"]["r"] = 40  # For the label of a point at the edge.
    return figure


def _landmark(name: str, x: float, y: float, symbol: str, colour: str, side: str) -> Figure:
    """It takes no clicks, which go to the dot beneath."""
    size = 20 if symbol == "star" else 13
    marker = {"symbol": symbol, "size": size, "color": colour, "line": {"color": INK, "width": 1}}
    return (
        {"x": [x], "y": [y], "name": name, "mode": "markers+text", "marker": marker}
        | {"text": [f"<b>{name}</b>"], "textposition": side, "showlegend": False}
        | {"hoverinfo": "skip", "cliponaxis": False}
    )


def _change_axis(metric: str) -> Figure:
    title = f"{escape(both_names(metric))}, change"
    return {"title": title, "tickformat": "+.1~%", "zeroline": True, "zerolinecolor": GREY}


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
    traces.append({"x": ends, "y": ends, "mode": "lines", "name": "List = history", "line": line})
    return figure_of(traces, {"title": "History density"}, {"title": "List density"})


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
