"""Self-contained HTML pages. The templates escape all that they are given."""

import json
import shlex
from functools import cache
from importlib.resources import files
from itertools import permutations
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from recsys import __version__
from recsys.base.errors import InputError
from recsys.base.plugins import plugin_file
from recsys.experiment.folder.documents import CONFIG, DETAILS, PAGE, SUMMARY
from recsys.io.formats.write import check_output, whole_file
from recsys.io.staging import finish_commit
from recsys.io.versions import read_stamped, to_json
from recsys.report import analysis, charts, decision, terminal, wording
from recsys.report.wording import Summary

PAGE_EXTENSIONS = (".html", ".htm")


def redraw(folder: str | Path) -> Path:
    """Draw a run folder's page again from what the folder holds, and return its path."""
    path = Path(folder).expanduser()
    finish_commit(path)
    draw_run(path, path)
    return path / PAGE


def draw_run(source: Path, folder: Path) -> None:
    """Write the page beside the files in `source`, which will be found in `folder`."""
    kinds = {SUMMARY: "summary", DETAILS: "report", CONFIG: "config"}
    summary, details, config = (read_stamped(source / name, kinds[name]) for name in kinds)
    try:
        page = run_page(summary, details, config, folder)
    except KeyError as lacking:
        raise InputError(f"{folder} is damaged: its JSON files lack {lacking}") from None
    save_page(page, source / PAGE)


def run_page(
    summary: Summary, details: Summary, config: Summary | None = None, folder: Path | None = None
) -> str:
    views: dict[str, dict[str, Any]] = {name: {} for name in details["trade_off"]["metrics"]}
    for x, y in permutations(views, 2):
        figure = charts.trade_off(details, x, y)
        views[x][y] = {
            "points": {axis: [trace[axis] for trace in figure["data"]] for axis in "xy"},
            "axes": {axis: figure["layout"][axis] for axis in ("xaxis", "yaxis")},
        }
    return _render(
        "run.html",
        charts.run_charts(summary, details),
        summary=summary,
        details=details,
        config=config,
        views=views,
        axes=charts.default_axes(summary, details),
        answer=decision.decide(summary),
        command=folder and config and _command(summary, config, folder),
    )


def breadth_page(found: Summary) -> str:
    return _render("breadth.html", charts.breadth_charts(found), found=found)


def health_page(found: Summary) -> str:
    return _render("health.html", charts.health_charts(found), found=found)


def as_stored(content: Summary) -> Summary:
    """As a JSON file would give it back, so that a result and its folder draw the same page."""
    stored: Summary = json.loads(to_json(content))
    return stored


def save_page(page: str, path: str | Path) -> None:
    check_output(path, extensions=PAGE_EXTENSIONS)
    with whole_file(path) as file:
        file.write_text(page, encoding="utf-8")


def _command(summary: Summary, config: Summary, folder: Path) -> str:
    flags = {"--tuned": folder, "--embeddings": folder / "embeddings.parquet"}
    flags |= {"--events": folder / "train.parquet", "--out": Path("slates.parquet")}
    chosen = summary["chosen"] and summary["chosen"]["method"]
    for name in config["settings"]["method"]:
        if plugin_file(name) and name.rpartition(":")[2].lower() == chosen:
            flags["--method"] = name
    lines = [shlex.join(["slatewise", "rerank", str(folder / "candidates.parquet")])]
    return " \\\n  ".join(lines + [shlex.join([flag, str(to)]) for flag, to in flags.items()])


def _render(template: str, figures: dict[str, charts.Figure], **context: Any) -> str:
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return _templates().get_template(template).render(figures=figures, plotly=plotly, **context)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("recsys.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        version=__version__,
        wording=wording,
        direction=decision.direction,
        measures=analysis.MEASURES,
    )
    templates.filters.update(
        heading=wording.heading,
        percent=wording.percent,
        number=terminal.number,
        cell=analysis.cell,
        thousands="{:,}".format,
        share="{:.0%}".format,
    )
    return templates
