"""A run's report.html."""

import shlex
from itertools import permutations
from pathlib import Path
from typing import Any

from recsys.base.errors import InputError
from recsys.base.plugins import plugin_file
from recsys.experiment.folder.documents import CONFIG, DETAILS, PAGE, SUMMARY
from recsys.io.staging import finish_commit
from recsys.io.versions import read_stamped
from recsys.report.pages import render, save_page
from recsys.report.run import charts, verdict, wording
from recsys.report.wording import Summary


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
    return render(
        "run/report.html",
        charts.run_charts(summary, details),
        summary=summary,
        details=details,
        config=config,
        views=views,
        axes=charts.default_axes(summary, details),
        answer=verdict.decide(summary),
        wording=wording,
        direction=verdict.direction,
        command=folder and config and _command(summary, config, folder),
    )


def _command(summary: Summary, config: Summary, folder: Path) -> str:
    flags = {"--tuned": folder, "--embeddings": folder / "embeddings.parquet"}
    flags |= {"--events": folder / "train.parquet", "--out": Path("slates.parquet")}
    chosen = summary["chosen"] and summary["chosen"]["method"]
    for name in config["settings"]["method"]:
        if plugin_file(name) and name.rpartition(":")[2].lower() == chosen:
            flags["--method"] = name
    lines = [shlex.join(["slatewise", "rerank", str(folder / "candidates.parquet")])]
    return " \\\n  ".join(lines + [shlex.join([flag, str(to)]) for flag, to in flags.items()])
