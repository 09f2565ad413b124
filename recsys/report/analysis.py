"""Breadth, density and diagnostics for the terminal."""

from typing import Any

import polars as pl

from recsys.analytics.breadth.analysis import Breadth
from recsys.analytics.diagnosis.analysis import Diagnosis
from recsys.analytics.groups.analysis import GroupDensity
from recsys.report.terminal import print_table, say
from recsys.report.wording import is_known

_MOST_ROWS, _LONGEST_TEXT = 40, 48
MEASURES = {
    "skewness": "of k-occurrence; 0 is symmetric",
    "gini": "of k-occurrence; 0 is even",
    "robin_hood": "share of places to move to make it even",
    "antihub_share": "items in no neighbour list",
    "hub_share": "items in 2k lists or more",
    "hub_occurrence": "places that those hubs fill",
    "neighbour_density": "mean cosine to the k nearest",
    "anisotropy": "mean cosine of random pairs",
    "effective_rank": "dimensions in use",
    "top_axis_share": "variance along the first axis",
    "duplicate_share": "items with a near twin",
}


def print_breadth(found: Breadth) -> None:
    distribution = found.distribution.rename({"measure": "percentile"})
    print_frame("Distribution over users", distribution)
    print_frame("Narrowest users, with typical items", found.narrowest)
    print_frame("Broadest users, with unlike items", found.broadest)
    measure = "corrected density" if found.figures["measure"] == "corrected" else "density"
    print_frame(f"Cohorts: mean {measure}, with its 95% interval", found.cohorts, "low")
    print_frame("Differences between cohorts", found.comparisons, "p_value")
    print_frame(
        "Windows: mean density, and its shift from the same users' other windows", found.windows
    )
    say("", *found.findings)


def print_groups(found: GroupDensity) -> None:
    print_frame("Density by group", found.groups.drop("error", "short", strict=False))
    if found.comparisons is not None:
        by_evidence = found.comparisons.sort("p_value", nulls_last=True, maintain_order=True)
        print_frame("D(A) - D(B), with its 95% interval", by_evidence)
    print_frame("The threshold in each slice", found.slices)
    say("", *found.findings)


def print_diagnosis(found: Diagnosis) -> None:
    figures = found.figures
    print_table(
        f"{figures['items']:,} items, {figures['dimensions']} dimensions, k = {figures['k']}, "
        f"{figures['search']} search",
        ["measure", "meaning", "value"],
        ([name, meaning, cell(figures[name])] for name, meaning in MEASURES.items()),
        text_columns=2,
    )
    print_frame("Top hubs", found.hubs)
    print_frame("Most isolated antihubs", found.antihubs)
    print_frame("Closest near-duplicates", found.duplicates)
    print_frame("Remedies, and the share of neighbours kept", found.remedies)
    say("", *found.findings)


def print_frame(title: str, frame: pl.DataFrame | None, needs: str | None = None) -> None:
    """Text comes first. Rows that lack `needs` are left out, unless all do."""
    if frame is None or frame.is_empty():
        return
    shown = frame.drop_nulls(needs) if needs and frame[needs].count() else frame
    first, *rest = frame.columns
    text = [name for name in rest if frame[name].dtype in (pl.String, pl.List)]
    text = text if first == "delta" else [first, *text]
    shown = shown.head(_MOST_ROWS).select(
        *text, *(name for name in frame.columns if name not in text)
    )
    rows = (
        [cell(value, name, name in text) for name, value in row.items()]
        for row in shown.iter_rows(named=True)
    )
    print_table(title, shown.columns, rows, len(text))
    if hidden := len(frame) - len(shown):
        say(f"... and {hidden:,} more, listed by --json.")


def cell(value: Any, column: str = "", is_text: bool = False) -> str:
    if isinstance(value, list):
        return "\n".join(cell(entry, is_text=True) for entry in value)
    if value is None or (isinstance(value, float) and not is_known(value)):
        return "–"
    if isinstance(value, float) and not is_text:
        return f"{value:.4f}" if column in ("p_value", "p_adjusted") else f"{value:.3f}"
    text = str(value)
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "..."
