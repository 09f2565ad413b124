"""slatewise show"""

from argparse import ArgumentParser


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="A run folder. The inputs are not needed.")
    parser.add_argument("--user", metavar="ID", help="The user, or that user's last request.")
    parser.add_argument("--request", metavar="ID", help="One request, where lists have them.")


def execute(folder: str, user: str | None, request: str | None) -> None:
    from recsys.report.run.user import show
    from recsys.report.terminal import say

    say(repr(show(folder, user, request=request)))
