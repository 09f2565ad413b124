"""The public analyses: those of the layer below, with plots and a page."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.analytics.breadth.analysis import Breadth
from recsys.analytics.breadth.analysis import breadth as measure_breadth
from recsys.analytics.diagnosis.analysis import Diagnosis
from recsys.analytics.diagnosis.analysis import diagnose as measure_health
from recsys.base.progress import progress_shown
from recsys.experiment.details.distributions import breadth_details, health_details
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.report import charts, pages
from recsys.report.notebook import as_figures, extended

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class ReportedBreadth(Breadth):
    def plots(self) -> dict[str, "Figure"]:
        """The page's Plotly figures by name."""
        return as_figures(charts.breadth_charts(pages.as_stored(breadth_details(self))))

    def save_report(self, path: str | Path) -> None:
        """Write the analysis as one HTML file."""
        pages.save_page(pages.breadth_page(pages.as_stored(breadth_details(self))), path)


class ReportedDiagnosis(Diagnosis):
    def plots(self) -> dict[str, "Figure"]:
        """The page's Plotly figures by name."""
        return as_figures(charts.health_charts(health_details(self)))

    def save_report(self, path: str | Path) -> None:
        """Write the analysis as one HTML file."""
        pages.save_page(pages.health_page(pages.as_stored(health_details(self))), path)


@progress_shown()
def breadth(events: Lists, embeddings: Vectors | None = None, **options: Any) -> ReportedBreadth:
    """`interest_breadth` with its summary, and the comparisons that `options` ask for."""
    return extended(measure_breadth(events, embeddings, **options), ReportedBreadth)


@progress_shown()
def diagnose(embeddings: Vectors, **options: Any) -> ReportedDiagnosis:
    """Check a space by its items' nearest neighbours; `options` are those of `DiagnosisOptions`."""
    return extended(measure_health(embeddings, **options), ReportedDiagnosis)
