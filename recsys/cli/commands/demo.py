"""slatewise demo"""

from argparse import ArgumentParser


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--synthetic", action="store_true", help="Use generated data.")
    about = "The run folder to write. Default: %(default)s."
    parser.add_argument("--out", metavar="PATH", default="slatewise-demo", help=about)


def execute(synthetic: bool, out: str) -> None:
    from recsys.experiment.demo import demo_data, typical_user
    from recsys.report.run import terminal
    from recsys.report.run.result import run
    from recsys.report.run.user import UserLists
    from recsys.report.terminal import say

    events, items, origin = demo_data(synthetic)
    say(origin, "To be quick, the demo tries two of the eight methods, in half the usual trials.")
    result = run(events=events, items=items, method=["density", "mmr"], trials=20, out=out)
    terminal.print_run(result.summary, out)
    say("On your own log:  slatewise run --events ratings.csv --out results")
    # The refitted list would be a third one, and the example is of before and after.
    example = UserLists(typical_user(result) | {"delivered": []})
    say("", "An example, whose gain in genres is the median:", "", repr(example))
