"""A run's results for the terminal. The verdict comes last, where it stays on the screen."""

from itertools import zip_longest
from pathlib import Path
from textwrap import shorten

from recsys.base.shell import command
from recsys.report.run import verdict, wording
from recsys.report.run.commands import Commands
from recsys.report.terminal import print_evaluation, print_table, say, say_wrapped
from recsys.report.wording import (
    Summary,
    amount,
    capital,
    change_with_interval,
    interval,
    meaning,
    percent,
    plain,
)


def print_run(summary: Summary, out: str | Path | None = None) -> None:
    print_figures(summary)
    print_verdict(summary)
    if out is not None:
        print_next_steps(summary, Path(out))


def print_figures(summary: Summary) -> None:
    print_evaluation(summary, marked=summary["nearest"])
    say("")
    for name, fields in summary["settings"].items():
        role = wording.role(name, summary)
        say(f"{name}: {wording.setting(fields)}" + f" ({role})" * bool(role))
    _print_business(summary)
    say("", *wording.protocol(summary))


def print_verdict(summary: Summary) -> None:
    answer, steps = verdict.answer(summary), verdict.steps(summary)
    say("", answer.headline, "=" * min(80, len(answer.headline)))
    say_wrapped(*answer.findings)

    def cell(system: str, name: str) -> str:
        value = amount(summary["systems"][system][name], name)
        if system == "base":
            return value
        found = summary["comparisons"][system][name]
        return f"{value}  {percent(found['change'])}\n{interval(found)}".strip()

    names = verdict.step_metrics(summary)
    print_table(
        f"On {summary['users']['scored']:,} test {summary['lists']}, with the change from "
        "today and its 95% interval",
        ["", *(step.title for step in steps)],
        ([capital(plain(name)), *(cell(step.system, name) for step in steps)] for name in names),
    )
    say_wrapped(" ".join(f"{capital(plain(name))} is {meaning(name)}." for name in ("ndcg", "ild")))
    say("")
    say_wrapped(*answer.notes, "", "Advice: " + " ".join(answer.advice))


def print_next_steps(summary: Summary, out: Path) -> None:
    folder = out.expanduser().resolve()
    others = [name for name in summary["offers"] if name != "balanced"] or ["balanced"]
    key = "--request" if summary["lists"] == "requests" else "--user"
    say(
        "",
        f"The lists:        {folder / 'recommendations.parquet'}",
        f"The report:       {folder / 'report.html'}",
        f"One list:         {command('show', folder, key, 'ID')}",
        f"Another setting:  {Commands(folder, summary).choose(others[-1])}",
    )


def print_side_by_side(who: str, story: Summary) -> None:
    sides = [story["before"], story["after"]]
    spans = [len({label for slot in side for label in slot["categories"]}) for side in sides]
    titles = [
        [
            (" " if slot["kept"] else mark) + " " + shorten(slot["title"], 44, placeholder="...")
            for slot in side
        ]
        for side, mark in zip(sides, "-+", strict=True)
    ]
    print_table(
        f"{capital(wording.whose(story))}, {who} (- went out, + came in)",
        [f"Before ({spans[0]} genres)", f"After ({spans[1]} genres)"],
        zip_longest(*titles, fillvalue=""),
        text_columns=2,
    )


def _print_business(summary: Summary) -> None:
    if rules := summary["rules"]:
        print_table(
            "What each rule alone changes, with its 95% interval",
            ["rule", "accuracy", "variety", "lists that miss it"],
            (
                [
                    row["rule"] + f" ({row['note']})" * bool(row["note"]),
                    change_with_interval(row["ndcg"]),
                    change_with_interval(row["ild"]),
                    f"{row['unmet']:,}",
                ]
                for row in rules
            ),
        )
    for column, found in summary["exposure_by"].items():
        print_table(
            f"Exposure by {column}, weighted by position: the top of {found['labels']:,}",
            [column, "items", "before", "after"],
            (
                [
                    str(row["label"]),
                    f"{row['items']:,}",
                    f"{row['exposure_before']:.1%}",
                    f"{row['exposure']:.1%}",
                ]
                for row in found["rows"][:10]
            ),
        )
        say("Never shown: {before:,} before, and {after:,} after.".format(**found["unshown"]))
