"""The public experiments: those of the layer below, which are handed the means to draw a page."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.base.errors import InputError
from recsys.base.progress import progress_shown
from recsys.experiment.choosing import choose as choosing
from recsys.experiment.details.document import details_of
from recsys.experiment.details.users import story_of
from recsys.experiment.own_model import tune as tuning
from recsys.experiment.pipeline import run as running
from recsys.experiment.pipeline.result import Result
from recsys.report import pages
from recsys.report.charts import as_figures
from recsys.report.notebook import extended
from recsys.report.run import charts, page, verdict
from recsys.report.run.user import UserLists, wanted_list

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class ReportedResult(Result):
    @cached_property
    def details(self) -> dict[str, Any]:
        """What `report.json` holds."""
        return pages.as_stored(details_of(self))

    def plots(self, x: str | None = None, y: str | None = None) -> dict[str, "Figure"]:
        """The report's Plotly figures by name. `x` and `y` are the metrics of `trade_off`."""
        summary = pages.as_stored(self.summary)
        figures = charts.run_charts(summary, self.details)
        if x or y:
            known = self.details["trade_off"]["metrics"]
            if x == y or x not in known or y not in known:
                raise InputError(f"x and y must be two of {', '.join(known)}")
            figures["trade_off"] = charts.trade_off(summary, self.details, str(x), str(y))
        return as_figures(figures)

    def save_report(self, path: str | Path) -> None:
        """Write the report as one HTML file."""
        pages.save_page(page.run_page(pages.as_stored(self.summary), self.details), path)

    def show(self, user: Any = None, *, request: Any = None) -> UserLists:
        """One user's history and list, before and after, with why each item came or went."""
        return UserLists(story_of(self, *wanted_list(user, request)))

    def _repr_html_(self) -> str:
        summary = pages.as_stored(self.summary)
        answer = pages.fragment("run/notebook.html", answer=verdict.answer(summary))
        return answer + super()._repr_html_()


@progress_shown()
def run(config: str | Path | None = None, /, **settings: Any) -> ReportedResult:
    """Split, fit the models, tune the re-rankers on validation, score the test once, and refit.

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


@progress_shown()
def choose(
    folder: str | Path, trial: int | str, *, out: str | Path, method: Any = (), metric: Any = ()
) -> ReportedResult:
    """Score another trial of a finished run on test, and write a whole run folder for it.

    Args:
        folder: A run folder of `run` or `tune`. The run's input files are not needed.
        trial: A number from `trials.parquet` or the report's chart, or careful, balanced or bold.
        out: The run folder to write.
        method: The re-rankers of your own that the run tried, as classes or as mine.py:Name.
        metric: The same for metrics of your own.
    """
    own = [given if isinstance(given, list | tuple) else [given] for given in (method, metric)]
    found = choosing.choose(folder, trial, out, own[0], own[1], page.draw_run)
    return extended(found, ReportedResult)
