"""slatewise report"""

from argparse import ArgumentParser


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="A run folder. The inputs are not needed.")


def execute(folder: str) -> None:
    from recsys.report.run.page import redraw
    from recsys.report.terminal import say

    say(f"Wrote {redraw(folder)}.")
