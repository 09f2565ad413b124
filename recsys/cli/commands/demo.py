"""slatewise demo"""

from argparse import ArgumentParser
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--synthetic", action="store_true", help="Use generated data.")
    about = "The run folder to write. Default: %(default)s."
    parser.add_argument("--out", metavar="PATH", default="slatewise-demo", help=about)


def execute(synthetic: bool, out: str) -> None:
    from recsys.experiment.demo import demo_data, typical_user
    from recsys.report.run.result import run
    from recsys.report.run.terminal import print_run
    from recsys.report.terminal import print_columns, say

    events, items, origin = demo_data(synthetic)
    say(origin)
    result = run(events=events, items=items, text=["title", "genres"], out=out)
    print_run(result.summary)
    print_columns("The test user with the median gain in diversity", typical_user(result))
    say("", f"Open {Path(out, 'report.html')} in a browser for the full report.")
    say("On your own log: slatewise run --events ratings.csv --out results")
