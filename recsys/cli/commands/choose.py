"""slatewise choose"""

from argparse import ArgumentParser


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="A run folder. The inputs are not needed.")
    about = "A number from the report's chart or trials.parquet; or careful, balanced or bold."
    parser.add_argument("--trial", metavar="N", required=True, help=about)
    parser.add_argument("--out", metavar="PATH", required=True, help="The run folder to write.")
    for flag, kind in (("--method", "re-ranker"), ("--metric", "metric")):
        about = f"A {kind} of your own that the run used, as mine.py:Name."
        parser.add_argument(flag, metavar="NAME", action="append", help=about)


def execute(
    folder: str, trial: str, out: str, method: list[str] | None, metric: list[str] | None
) -> None:
    from recsys.report.run.result import choose
    from recsys.report.run.terminal import print_run

    print_run(choose(folder, trial, out=out, method=method or (), metric=metric or ()).summary, out)
