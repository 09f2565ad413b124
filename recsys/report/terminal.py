"""Tables for the terminal. Users' text is never read as markup."""

import re
import textwrap
from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from recsys.metrics.options import HEADLINE
from recsys.report import wording
from recsys.report.wording import Summary

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(*lines: str) -> None:
    for line in lines:
        _console().print(_CONTROL.sub(" ", line), soft_wrap=True)


def say_wrapped(*paragraphs: str) -> None:
    console = _console()
    for paragraph in paragraphs:
        say(
            textwrap.fill(
                paragraph, min(100, console.width), break_long_words=False, break_on_hyphens=False
            )
        )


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


def print_evaluation(summary: Summary, marked: Collection[str] = ()) -> None:
    """The `marked` systems miss a floor."""
    systems, users = summary["systems"], summary["users"]
    metrics = list(next(iter(systems.values())))
    headline = [name for name in metrics if name in (*HEADLINE, "categories", "value")]
    lists = summary["lists"]
    names = {system: system + " !" * (system in marked) for system in systems}
    print_table(
        f"Means at k = {summary['k']} over {users['scored']:,} {lists}"
        + "; ! marks a method's nearest setting, which misses a floor" * bool(marked),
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
            if name not in headline
        ),
    )
    for by, segments in summary["segments"].items():
        print_table(
            f"By {by} (every metric is in the JSON)",
            [by, "system", "users", *map(wording.label, headline)],
            (
                [name, system, f"{part['users']['scored']:,}"]
                + (
                    [number(part["systems"][system][metric]) for metric in headline]
                    if part["users"]["scored"] >= wording.LEAST_USERS
                    else ["too few users"]
                )
                for name, part in sorted(
                    segments.items(),
                    key=lambda pair: (
                        -pair[1]["users"]["scored"] * (by not in ("breadth", "activity"))
                    ),
                )
                for system in few
            ),
            text_columns=2,
        )
    if left_out := users.get("without_truth"):
        say(f"Users without held-out items, left out of accuracy: {left_out:,}.")


def number(value: float | None) -> str:
    return f"{value:.4f}" if wording.is_known(value) else "–"


def _change(found: dict[str, float]) -> str:
    if not wording.is_known(found["change"]):
        return "–"
    margin = (
        f" ±{50 * (found['high'] - found['low']):.1f}" if wording.is_known(found["low"]) else ""
    )
    star = "*" if margin and found["p_adjusted"] < 0.05 else " "
    return f"{100 * found['change']:+z.1f}{margin}{star}"


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    return console
