"""Embedding health for the terminal, a page and notebooks."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.analytics.diagnosis import analysis
from recsys.analytics.diagnosis.findings import at_fault
from recsys.base.progress import progress_shown
from recsys.io.embedding_files import Vectors
from recsys.report import charts, pages
from recsys.report.analyses.tables import cell, print_frame
from recsys.report.notebook import extended
from recsys.report.terminal import print_table, say
from recsys.report.wording import Summary

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MEASURES = {
    "skewness": ("Skewness", "of how many lists hold an item; 0 is symmetric"),
    "gini": ("Gini index", "of how many lists hold an item; 0 is even"),
    "robin_hood": ("Robin Hood index", "share of places to move to make that even"),
    "antihub_share": ("Antihubs", "share of items in no neighbour list"),
    "hub_share": ("Hubs", "share of items in {twice} lists or more"),
    "hub_occurrence": ("Hubs' places", "share of all places that those hubs fill"),
    "neighbour_density": ("Neighbour density", "mean cosine to the {k} nearest items"),
    "anisotropy": ("Anisotropy", "mean cosine of two random items"),
    "effective_rank": ("Effective rank", "dimensions in use, of {dimensions}"),
    "top_axis_share": ("Top axis", "share of the variance along the first axis"),
    "duplicate_share": ("Duplicates", "share of items with a near twin"),
}


class ReportedDiagnosis(analysis.Diagnosis):
    def plots(self) -> dict[str, "Figure"]:
        """The page's Plotly figures by name."""
        return charts.as_figures(health_charts(self.details()))

    def save_report(self, path: str | Path) -> None:
        """Write the analysis as one HTML file."""
        found = pages.as_stored(self.details())
        context = {"found": found, "health_rows": health_rows(found)}
        pages.save_page(pages.render("analyses/health.html", health_charts(found), **context), path)


@progress_shown()
def diagnose(embeddings: Vectors, **options: Any) -> ReportedDiagnosis:
    return extended(analysis.diagnose(embeddings, **options), ReportedDiagnosis)


def health_rows(figures: Summary) -> list[tuple[str, str, str, str]]:
    """Each measure's name, meaning and value, and what is wrong with it, if anything."""
    sizes = {"k": figures["k"], "twice": 2 * figures["k"], "dimensions": figures["dimensions"]}
    faults = at_fault(figures)
    return [
        (label, meaning.format(**sizes), cell(figures[name]), faults.get(name, ""))
        for name, (label, meaning) in _MEASURES.items()
    ]


def health_charts(found: Summary) -> dict[str, charts.Figure]:
    shares, k = found["occurrence"], found["k"]
    colours = [charts.BLUE if 0 < at < 2 * k else charts.AMBER for at in range(len(shares))]
    bars = {"type": "bar", "y": shares, "marker": {"color": colours}, "name": ""}
    across = {"title": f"Neighbour lists that hold an item (up to {5 * k}+)"}
    up = {"title": "Share of items", "tickformat": ".0%"}
    return {"health": charts.figure_of([bars], across, up)}


def print_diagnosis(found: analysis.Diagnosis) -> None:
    figures = found.figures
    print_table(
        f"{figures['items']:,} items, {figures['dimensions']} dimensions, {figures['k']} "
        f"neighbours each, {figures['search']} search",
        ["measure", "meaning", "value", "fault"],
        health_rows(figures),
        text_columns=2,
    )
    print_frame("Top hubs", found.hubs)
    print_frame("Most isolated antihubs", found.antihubs)
    print_frame("Closest near-duplicates", found.duplicates)
    print_frame("Remedies, and the share of neighbours kept", found.remedies)
    say("", *found.findings)
