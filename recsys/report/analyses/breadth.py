"""Breadth for the terminal, a page and notebooks."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.analytics.breadth import analysis
from recsys.analytics.breadth.findings import outcome_gap, outcome_value
from recsys.base.progress import progress_shown
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.report import charts, pages
from recsys.report.analyses.breadth_charts import breadth_charts
from recsys.report.analyses.tables import print_rows
from recsys.report.notebook import extended
from recsys.report.terminal import say
from recsys.report.wording import Summary

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MEASURES = {
    "n": "Items measured",
    "density": "Density",
    "random": "Density by popularity alone",
    "category_density": "Density in categories",
    "slate_density": "Density of the slate",
    "modes": "Distinct interests",
}
_TITLES = {
    "distribution": "Percentiles over users",
    "narrowest": "The narrowest users, with typical items",
    "broadest": "The broadest users, with unlike items",
    "interests": "Interests",
    "cohorts": "Cohorts that have enough users for an interval",
    "comparisons": "Differences in density between cohorts",
    "windows": "Each period against the same users' other periods",
    "narrowing": "The users who narrow most surely",
    "outcomes": "The narrowest third of users against the broadest",
}


class ReportedBreadth(analysis.Breadth):
    def plots(self) -> dict[str, "Figure"]:
        """The page's Plotly figures by name."""
        return charts.as_figures(breadth_charts(self))

    def save_report(self, path: str | Path) -> None:
        """Write the analysis as one HTML file."""
        found = pages.as_stored(self.figures | {"topics": self.topics})
        context = {"found": found, "tables": readable_tables(self), "titles": _TITLES}
        figures = pages.as_stored(breadth_charts(self))
        pages.save_page(pages.render("analyses/breadth.html", figures, **context), path)


@progress_shown()
def breadth(events: Lists, embeddings: Vectors | None = None, **options: Any) -> ReportedBreadth:
    return extended(analysis.breadth(events, embeddings, **options), ReportedBreadth)


def print_breadth(found: analysis.Breadth) -> None:
    for name, rows in readable_tables(found).items():
        print_rows(_TITLES[name], rows)
    say("", "Brackets hold 95% intervals.", *found.findings)


def readable_tables(found: analysis.Breadth) -> dict[str, list[Summary]]:
    """The summary's tables under plain headings, each figure beside its interval."""
    rows = {name: frame.to_dicts() for name, frame in found.tables().items()}
    given, kinds = found.figures["space"] == "given", found.figures["outcomes_asked"]

    def percentiles(row: Summary) -> Summary:
        name = row.pop("measure")
        if name in ("n", "modes"):
            row = {at: round(count) for at, count in row.items()}
        return {"measure": _MEASURES[name]} | row

    def user(row: Summary) -> Summary:
        counts = {"items measured": row["n"], "not measured": row["unmeasured"]}
        return {"user": row["user"], "density": _ranged(row, "density"), **counts} | {
            "examples": row["items"]
        }

    def cohort(row: Summary) -> Summary:
        shown = {"cohort": str(next(iter(row.values()))), "users": row["users"]}
        chance = {"by popularity alone": row["random"]} if given else {}
        return shown | {"density": _ranged(row, "mean")} | chance

    def outcome(row: Summary) -> Summary:
        kind = kinds[row["outcome"]]
        ends = {end: outcome_value(row[end], kind) for end in ("narrowest", "broadest")}
        gap = outcome_gap(row, kind) + ", clear" * (row["p_value"] < 0.05)
        return {"outcome": row["outcome"], "compared": row["basis"], **ends, "difference": gap}

    pairs = zip(
        *(rows.get(f"comparisons{to}", []) for to in ("", "_at_equal_activity")), strict=True
    )
    tables = {
        "distribution": [
            percentiles(row) for row in rows["distribution"] if given or row["measure"] != "random"
        ],
        "narrowest": [*map(user, rows["narrowest"])],
        "broadest": [*map(user, rows["broadest"])],
        "interests": [
            {"interest": row["interest"], "well-known items": row["well_known"]}
            | {"share of likes": f"{row['share']:.0%}", "users who like it most": row["users"]}
            for row in rows.get("interests", [])
        ],
        "cohorts": [cohort(row) for row in rows.get("cohorts", []) if row["low"] is not None],
        "comparisons": [
            {"cohort": plain["a"], "against": plain["b"], "as it is": _difference(plain)}
            | {"at equal activity": _difference(equal)}
            for plain, equal in pairs
            if plain["low"] is not None
        ],
        "windows": [
            {"period": row["period"], "users": row["users"]}
            | {"change in density": _ranged(row, "shift", "shift_", _signed)}
            for row in rows.get("windows", [])
        ],
        "narrowing": [
            {
                "user": row["user"],
                "change in density a year": _ranged(row, "trend", "trend_", _signed),
            }
            for row in rows.get("narrowing", [])
        ],
        "outcomes": [outcome(row) for row in rows.get("outcomes", []) if row["delta"] is not None],
    }
    return {name: table for name, table in tables.items() if table}


_signed = "{:+z.3f}".format


def _ranged(
    row: Summary, name: str, ends: str = "", written: Callable[[float], str] = "{:z.3f}".format
) -> str:
    low, high = row[f"{ends}low"], row[f"{ends}high"]
    interval = "" if low is None else f" ({written(low)} to {written(high)})"
    return "–" if row[name] is None else written(row[name]) + interval


def _difference(row: Summary) -> str:
    is_clear = row["p_adjusted"] is not None and row["p_adjusted"] < 0.05
    return _ranged(row, "delta", written=_signed) + ", clear" * is_clear
