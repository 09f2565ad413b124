"""A run's results for the terminal. The verdict comes last, where it stays on the screen."""

from pathlib import Path

from recsys.base.shell import command
from recsys.report.run import limits, variety, wording
from recsys.report.run.commands import Commands
from recsys.report.run.steps import LISTS, step_metrics, steps
from recsys.report.run.verdict import answer
from recsys.report.terminal import print_evaluation, print_table, say, say_wrapped
from recsys.report.wording import (
    Summary,
    amount,
    both_names,
    capital,
    change_with_interval,
    interval,
    meaning,
    percent,
    plain,
)

_MOST_LABELS = 10


def print_run(summary: Summary, out: str | Path | None = None) -> None:
    print_figures(summary)
    print_verdict(summary)
    if out is not None:
        print_next_steps(summary, Path(out))


def print_figures(summary: Summary) -> None:
    apart = variety.measures(summary) if summary["chosen"] else []
    marks = dict.fromkeys(summary["nearest"], "!")
    legend = "; ! misses a floor, and is the method's nearest setting" * bool(marks)
    if source := wording.base_source(summary):
        marks[source] = "(base)"
    print_evaluation(summary, marks, legend, leave_out=apart)
    if apart:
        _print_variety(summary, apart)
    say("")
    for name, fields in summary["settings"].items():
        role = wording.role(name, summary)
        say(f"{name}: {wording.setting(fields)}" + f" ({role})" * bool(role))
    _print_rules(summary)
    _print_exposure(summary)
    say("", *wording.protocol(summary))


def print_verdict(summary: Summary) -> None:
    said, columns = answer(summary), steps(summary)
    say("", said.headline, "=" * min(80, len(said.headline)))
    say_wrapped(*said.findings)

    def cell(system: str, name: str) -> str:
        value = amount(summary["systems"][system][name], name)
        if system == "base":
            return value
        found = summary["comparisons"][system][name]
        return f"{value}  {percent(found['change'])}\n{interval(found)}".strip()

    names = step_metrics(summary)
    print_table(
        f"On {summary['users']['scored']:,} test {summary['lists']}, with the change from "
        "today and its 95% interval",
        ["", *(step.title for step in columns)],
        ([capital(plain(name)), *(cell(step.system, name) for step in columns)] for name in names),
    )
    terms = [f"{capital(plain(name))}: {meaning(name)}." for name in names if meaning(name)]
    say_wrapped("", " ".join([*terms, limits.stated(summary)]), "")
    say_wrapped(*said.notes, "", "Advice: " + " ".join(said.advice))


def print_next_steps(summary: Summary, out: Path) -> None:
    folder, delivers = out.expanduser().resolve(), summary["verdict"]["delivers"]
    key = "--request" if summary["lists"] == "requests" else "--user"
    held = f" ({LISTS[delivers]})" * (delivers != "tuned")
    say(
        "",
        f"The lists:        {folder / 'recommendations.parquet'}{held}",
        f"The report:       {folder / 'report.html'}",
        f"One list:         {command('show', folder, key, 'ID')}",
    )
    chosen = summary["chosen"] and summary["chosen"]["trial"]
    if others := [name for name, offer in summary["offers"].items() if offer["trial"] != chosen]:
        nearest = "balanced" if "balanced" in others else others[-1]
        say(f"Another setting:  {Commands(folder, summary).choose(nearest)}")


def _print_variety(summary: Summary, names: list[str]) -> None:
    means, lower = summary["systems"], summary["goal"]["lower_is_better"]
    print_table(
        "Variety, with the 95% interval of its change",
        ["", "base", "tuned", "change"],
        (
            [
                both_names(name) + " (less is better)" * (name in lower),
                *(amount(means[system][name], name) for system in ("base", "tuned")),
                change_with_interval(summary["comparisons"]["tuned"][name]),
            ]
            for name in names
        ),
    )


def _print_rules(summary: Summary) -> None:
    if not (rules := summary["rules"]):
        return
    print_table(
        "What each rule alone changes, with its 95% interval",
        ["rule", "accuracy", "variety", "lists that miss it"],
        (
            [
                row["rule"] + f"\n  {row['note']}" * bool(row["note"]),
                change_with_interval(row["ndcg"]),
                change_with_interval(row["ild"]),
                f"{row['unmet']:,}",
            ]
            for row in rules
        ),
    )


def _print_exposure(summary: Summary) -> None:
    shares = ("exposure_before", "exposure", "slots_before", "slots")
    for column, found in summary["exposure_by"].items():
        top = f": the top {_MOST_LABELS}" * (found["labels"] > _MOST_LABELS)
        print_table(
            f"Exposure by {column} (the share of all slots, higher ranks counting for more){top}",
            [column, "items", "exposure before", "after", "slots before", "after"],
            (
                [str(row["label"]), f"{row['items']:,}", *(f"{row[at]:.1%}" for at in shares)]
                for row in found["rows"][:_MOST_LABELS]
            ),
        )
        say_wrapped(wording.spread(found))
