"""slatewise demo"""

from argparse import ArgumentParser
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--synthetic", action="store_true", help="Use generated data.")
    about = "The run folder to write. Default: %(default)s."
    parser.add_argument("--out", metavar="PATH", default="slatewise-demo", help=about)


def execute(synthetic: bool, out: str) -> None:
    from recsys.experiment.demo import demo_data, typical_user
    from recsys.report.run import terminal
    from recsys.report.run.result import run
    from recsys.report.terminal import say

    events, items, origin = demo_data(synthetic)
    say(origin)
    result = run(events=events, items=items, category="genres", out=out)
    terminal.print_figures(result.summary)
    terminal.print_side_by_side(
        "the test user with the median gain in genres", typical_user(result)
    )
    terminal.print_verdict(result.summary)
    terminal.print_next_steps(result.summary, Path(out))
    say("On your own log:  slatewise run --events ratings.csv --out results")
