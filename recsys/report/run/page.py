"""A run's report.html."""

from itertools import permutations
from pathlib import Path
from typing import Any

from recsys.base.errors import InputError
from recsys.experiment.folder.documents import CONFIG, DETAILS, PAGE, SUMMARY
from recsys.io.staging import finish_commit
from recsys.io.versions import read_stamped
from recsys.report.analyses.health import health_rows
from recsys.report.pages import render, save_page
from recsys.report.run import charts, limits, steps, story, variety, verdict, wording
from recsys.report.run.commands import Commands
from recsys.report.run.format1 import details_from_format_1, is_format_1, summary_from_format_1
from recsys.report.wording import LEAST_USERS, Summary, amount, both_names, percent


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
        if is_format_1(summary):
            summary, details = (
                summary_from_format_1(summary, config["settings"]["method"]),
                details_from_format_1(details),
            )
        page = run_page(summary, details, config, folder)
    except KeyError as lacking:
        raise InputError(f"{folder} is damaged: its JSON files lack {lacking}") from None
    save_page(page, source / PAGE)


def run_page(
    summary: Summary, details: Summary, config: Summary | None = None, folder: Path | None = None
) -> str:
    commands = Commands(folder.resolve(), summary) if folder else None
    views: dict[str, dict[str, Any]] = {name: {} for name in details["trade_off"]["metrics"]}
    for x, y in permutations(views, 2):
        figure = charts.trade_off(summary, details, x, y)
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
        commands=commands,
        views=views,
        dots=_dots(summary, details["trade_off"], commands),
        axes=charts.default_axes(summary, details),
        answer=verdict.answer(summary),
        limits=limits,
        steps=steps,
        variety=variety,
        words=story,
        wording=wording,
        health_rows=health_rows,
        least_users=LEAST_USERS,
    )


def _dots(
    summary: Summary, trade_off: Summary, commands: Commands | None
) -> dict[str, list[Summary]]:
    """What a click on each of a method's dots shows."""

    def dot(method: str, tried: Summary, at: int) -> Summary:
        trial, misses, base = tried["trials"][at], tried["misses"][at], trade_off["base"]
        changes = {name: values[at] for name, values in tried["changes"].items()}
        return {
            "title": method if trial is None else f"Trial {trial}: {method}",
            "setting": wording.setting(tried["fields"][at]),
            "misses": limits.shortfall(summary, misses),
            "metrics": [
                [
                    both_names(name),
                    percent(change),
                    amount(base[name] * (1 + change), name) if base else "",
                ]
                for name, change in changes.items()
            ],
            "command": commands.choose(trial) if commands and trial is not None else None,
        }

    return {
        method: [dot(method, tried, at) for at in range(len(tried["trials"]))]
        for method, tried in trade_off["methods"].items()
    }
