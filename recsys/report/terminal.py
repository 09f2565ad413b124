"""Tables for the terminal. Users' text is never read as markup."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from textwrap import fill

from rich import box
from rich.console import Console
from rich.table import Table

from recsys.metrics.options import HEADLINE
from recsys.metrics.segments import BUILT_IN_SEGMENTS
from recsys.report import wording
from recsys.report.wording import Summary, headline_metrics

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_MOST_NAMED = 30


def say(*lines: str) -> None:
    _console().print(_CONTROL.sub(" ", "\n".join(lines)), soft_wrap=True)


def say_wrapped(*paragraphs: str) -> None:
    width = min(100, terminal_width())
    say(*(fill(text, width, break_long_words=False, break_on_hyphens=False) for text in paragraphs))


def terminal_width() -> int:
    return _console().width


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, name in enumerate(header):
        table.add_column(name, justify="left" if at < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(_CONTROL.sub(" ", cell) for cell in row))
    say("", title)
    _console().print(table)


def print_evaluation(
    summary: Summary,
    marks: Mapping[str, str] | None = None,
    legend: str = "",
    leave_out: Collection[str] = (),
) -> None:
    """`marks` follow the names of systems. The caller prints the metrics to `leave_out`."""
    systems, users = summary["systems"], summary["users"]
    metrics = list(next(iter(systems.values())))
    headline = headline_metrics(summary)
    lists = summary["lists"]
    names = {system: f"{system} {(marks or {}).get(system, '')}".strip() for system in systems}
    print_table(
        f"Means at k = {summary['k']} over {users['scored']:,} {lists}{legend}",
        ["system", *map(wording.label, headline)],
        (
            [names[system], *(number(means[name]) for name in headline)]
            for system, means in systems.items()
        ),
    )
    if summary["comparisons"]:
        shown = [name for name in headline if name in HEADLINE]
        print_table(
            f"% change from {summary['compared_with']} ± 95% paired interval; * Holm p < 0.05",
            ["system", *map(wording.label, shown)],
            (
                [names[system], *(_change(found[name]) for name in shown)]
                for system, found in summary["comparisons"].items()
            ),
        )
    # Beyond the headline, a column for each of many systems would not fit a terminal.
    few = list(systems) if len(systems) <= 5 or "tuned" not in systems else ["base", "tuned"]
    print_table(
        "Other metrics",
        ["metric", *few],
        (
            [wording.label(name), *(number(systems[system][name]) for system in few)]
            for name in metrics
            if name not in (*headline, *leave_out)
        ),
    )
    for by, segments in summary["segments"].items():
        _print_segments(by, segments, few, headline)
    if left_out := users.get("without_truth"):
        say(f"Users without held-out items, left out of accuracy: {left_out:,}.")


def _print_segments(by: str, segments: Summary, systems: list[str], metrics: list[str]) -> None:
    sizes = {
        name: part["users"].get("users", part["users"]["scored"]) for name, part in segments.items()
    }
    names = list(sizes) if by in BUILT_IN_SEGMENTS else sorted(sizes, key=lambda at: -sizes[at])
    print_table(
        f"By {by} (every metric is in the JSON)",
        [by, "system", "users", *map(wording.label, metrics)],
        (
            [name, system, f"{sizes[name]:,}"]
            + [number(segments[name]["systems"][system][metric]) for metric in metrics]
            for name in names
            if sizes[name] >= wording.LEAST_USERS
            for system in systems
        ),
        text_columns=2,
    )
    if small := [f"{name} ({sizes[name]})" for name in names if sizes[name] < wording.LEAST_USERS]:
        more = [f"{len(small) - _MOST_NAMED:,} more"] * (len(small) > _MOST_NAMED)
        say_wrapped(
            f"With too few users for figures: {wording.joined(small[:_MOST_NAMED] + more)}."
        )


def number(value: float | None) -> str:
    return f"{value:.4f}" if wording.is_known(value) else "–"


def _change(found: dict[str, float]) -> str:
    if not wording.is_known(found["change"]):
        return "–"
    margin = wording.margin(found)
    star = "*" if margin and found["p_adjusted"] < 0.05 else " "
    return f"{100 * found['change']:+z.1f} {margin}".rstrip() + star


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    return console
