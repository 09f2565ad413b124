"""Term drift for the terminal, the page and notebooks."""

from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from recsys.analytics.drift.analysis import Drift
from recsys.analytics.drift.analysis import drift as measure_drift
from recsys.io.tables.read import Source
from recsys.report import charts, pages
from recsys.report.analyses.tables import print_frame
from recsys.report.notebook import extended
from recsys.report.terminal import say

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_PRINTED_TERMS, _DRAWN_TERMS = 3, 12


class ReportedDrift(Drift):
    def plots(self) -> dict[str, "Figure"]:
        """A Plotly figure over the slices for each of the terms that changed most."""
        return charts.as_figures(
            {term: _chart(self, term) for term in _leading(self, _DRAWN_TERMS)}
        )

    def save_report(self, path: str | Path) -> None:
        """Write the analysis as one HTML file."""
        terms = _leading(self, _DRAWN_TERMS)
        sections = [
            {
                "term": term,
                "groups": _rows(self.groups, term).drop("short").to_dicts(),
                "tests": _brief(_rows(self.comparisons, term)).to_dicts(),
                "senses": _senses(self, term),
            }
            for term in terms
        ]
        page = pages.render(
            "drift.html",
            {f"term{at}": _chart(self, term) for at, term in enumerate(terms)},
            findings=self.findings,
            ranking=_brief(self.ranking).to_dicts(),
            sections=sections,
        )
        pages.save_page(page, path)


def drift(corpus: Source, **options: Any) -> ReportedDrift:
    """Follow `term` through the `text` of a table's slices, `by`; see `DriftOptions`."""
    return extended(measure_drift(corpus, **options), ReportedDrift)


def print_drift(found: Drift) -> None:
    if len(found.ranking) > 1:
        print_frame("Terms by change: D(a) - D(b), with its 95% interval", _brief(found.ranking))
    for term in _leading(found, _PRINTED_TERMS):
        print_frame(f"{term!r} by slice", _rows(found.groups, term).drop("short"))
        print_frame("D(a) - D(b), with its 95% interval", _brief(_rows(found.comparisons, term)))
        for title, contexts in _senses(found, term):
            say("", title, *(f"  {context}" for context in contexts))
    say("", *found.findings)


def _brief(tests: pl.DataFrame) -> pl.DataFrame:
    shown = tests.drop("shift_p", "changed", "moved", strict=False)
    return shown.cast({"shift_adjusted": pl.Decimal(5, 4)})


def _leading(found: Drift, count: int) -> list[str]:
    return list(dict.fromkeys([*found.ranking["term"], *found.groups["term"]]))[:count]


def _rows(frame: pl.DataFrame, term: str) -> pl.DataFrame:
    return frame.filter(pl.col("term") == term).drop("term")


def _senses(found: Drift, term: str) -> list[tuple[str, list[str]]]:
    senses = _rows(found.senses, term).to_dicts()
    if len(senses) == 1:
        return [("Typical contexts (no separate senses were found)", senses[0]["contexts"])]
    names, titled = _rows(found.groups, term)[found.figures["by"]], []
    for row in senses:
        shares = (
            f"{share:.0%} in {name}" for name, share in zip(names, row["shares"], strict=True)
        )
        titled.append((f"Sense {row['sense']}: {', '.join(shares)}", row["contexts"]))
    return titled


def _chart(found: Drift, term: str) -> charts.Figure:
    rows, by = _rows(found.groups, term), found.figures["by"]
    names, density = [escape(str(name)) for name in rows[by]], rows["density"]
    errors = {"array": (rows["high"] - density).to_list()}
    errors["arrayminus"] = (density - rows["low"]).to_list()
    own: charts.Figure = {"name": escape(term), "y": density.to_list(), "error_y": errors}
    random = {"name": "Any word", "y": rows["random_density"].to_list()}
    lines = [{"color": charts.BLUE}, {"color": charts.GREY, "dash": "dot"}]
    traces = [
        trace | {"x": names, "mode": "lines+markers", "line": line}
        for trace, line in zip((own, random), lines, strict=True)
    ]
    across = {"title": escape(by), "type": "category"}
    return charts.figure_of(traces, across, {"title": "Density, with its 95% interval"})
