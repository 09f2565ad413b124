"""The public experiments: those of the layer below, which are handed the means to draw a page."""

from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.base.errors import InputError
from recsys.base.progress import progress_shown
from recsys.experiment.details.document import details_of
from recsys.experiment.own_model import tune as tuning
from recsys.experiment.pipeline import run as running
from recsys.experiment.pipeline.result import Result
from recsys.report import pages
from recsys.report.charts import as_figures
from recsys.report.notebook import extended
from recsys.report.run import charts, page
from recsys.report.run.verdict import decide

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class ReportedResult(Result):
    @cached_property
    def details(self) -> dict[str, Any]:
        """What `report.json` holds."""
        return details_of(self)

    def plots(self, x: str | None = None, y: str | None = None) -> dict[str, "Figure"]:
        """The report's Plotly figures by name. `x` and `y` are the metrics of `trade_off`."""
        summary, details = pages.as_stored(self.summary), pages.as_stored(self.details)
        figures = charts.run_charts(summary, details)
        if x or y:
            known = details["trade_off"]["metrics"]
            if x == y or x not in known or y not in known:
                raise InputError(f"x and y must be two of {', '.join(known)}")
            figures["trade_off"] = charts.trade_off(details, str(x), str(y))
        return as_figures(figures)

    def save_report(self, path: str | Path) -> None:
        """Write the report as one HTML file."""
        summary, details = pages.as_stored(self.summary), pages.as_stored(self.details)
        pages.save_page(page.run_page(summary, details), path)

    def _repr_html_(self) -> str:
        answer = decide(self.summary)
        return (
            f"<p><b>{escape(answer.headline)}.</b> {escape(answer.answer)}</p>"
            f"{super()._repr_html_()}<p>Charts: <code>.plots()</code></p>"
        )


@progress_shown()
def run(config: str | Path | None = None, /, **settings: Any) -> ReportedResult:
    """Split, fit ALS, tune the re-rankers on validation, score the test part once, and refit.

    `settings` are the keys of `RunConfig`, and override the TOML file `config`. Inputs may be
    files or frames. With `out`, the run folder is written, and `report.html` in it.
    """
    return extended(running.run(config, page.draw_run, **settings), ReportedResult)


@progress_shown()
def tune(
    candidates: Any = None, *, config: str | Path | None = None, **settings: Any
) -> ReportedResult:
    """Tune on half of the users with held-out items, and report on the other half.

    `settings` are the keys of `TuneConfig`: `truth`, `events`, `embeddings` and more. Inputs may be
    files, frames, `ItemLists` or `Embeddings`. With `out`, the run folder is written.
    """
    found = tuning.tune(candidates, page.draw_run, config=config, **settings)
    return extended(found, ReportedResult)
