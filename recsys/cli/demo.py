"""slatewise demo"""

from argparse import ArgumentParser


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--synthetic", action="store_true", help="Use generated data.")
    parser.add_argument("--out", metavar="PATH", help="Also write the run folder there.")


def execute(synthetic: bool, out: str | None) -> None:
    from recsys.experiment.demo import demo_data, typical_user
    from recsys.experiment.run import run
    from recsys.report.terminal import print_columns, print_run, say

    events, items, origin = demo_data(synthetic)
    say(origin)
    result = run(events=events, items=items, text=["title", "genres"], out=out)
    print_run(result.summary)
    print_columns("The test user with the median gain in diversity", typical_user(result))
    say("", "On your own log: slatewise run --events ratings.csv --out results")
