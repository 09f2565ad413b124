"""A run's results for the terminal."""

from recsys.report.run import wording
from recsys.report.terminal import print_evaluation, say
from recsys.report.wording import Summary


def print_run(summary: Summary) -> None:
    print_evaluation(summary)
    say("", *(f"{name}: {wording.setting(fields)}" for name, fields in summary["settings"].items()))
    say("", *wording.protocol(summary), "", *wording.verdict(summary))
