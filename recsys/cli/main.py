"""The entry point. It imports a command only when that is run, so that --help is instant."""

import argparse
import atexit
import gc
import importlib
import io
import logging
import sys
from collections.abc import Sequence

from recsys import __version__
from recsys.base.errors import InputError
from recsys.base.progress import printing

COMMANDS = {
    "demo": "try it on MovieLens ratings, or on generated data",
    "run": "from an interaction log to a tuned, diversified slate for every user",
    "choose": "ship another setting of a finished run, with no new search",
    "show": "look up one user's history and lists, before and after, by title",
    "tune": "tune the trade-off on your own model's candidates",
    "rerank": "re-rank candidates with one method, or with a tuned re-ranker",
    "evaluate": "score slates against held-out events",
    "embed": "turn items' titles, tags or descriptions into vectors",
    "neighbours": "find the items nearest to an item, or to a few words",
    "features": "export the candidates' density features, for your own ranking model",
    "breadth": "measure how narrow or broad each user's interests are",
    "density": "measure and compare the density of any groups of vectors",
    "diagnose": "check an embedding space for hubs, collapse and duplicates",
    "report": "draw a run folder's report.html again",
    "drift": "follow how the use of words changes between periods or domains",
    "confidence": "score a language model's answers by how well its other samples agree",
    "init": "write a config file to start from",
}


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(
        prog="slatewise", description="Diversify recommendations, and measure the gain and cost."
    )
    parser.add_argument("--version", action="version", version=f"slatewise {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    parsers = {
        name: commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        for name, purpose in COMMANDS.items()
    }
    if not words or words[0] not in COMMANDS:
        parser.parse_args(words or ["--help"])
    # Importing and compiling make millions of lasting objects, which the collector would rescan.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # And would scan again on the way out.
    command, own = importlib.import_module(f"recsys.cli.commands.{words[0]}"), parsers[words[0]]
    command.add_arguments(own)
    own.add_argument("-q", "--quiet", action="store_true", help="Show no progress.")
    from recsys.cli.flags import short_usage  # Not above, as it loads pydantic.

    own.usage = own.usage or short_usage(own)
    given = vars(own.parse_intermixed_args(words[1:]))

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A title need not fit the terminal's encoding.
    try:
        with printing(logging.WARNING if given.pop("quiet") else logging.INFO):
            command.execute(**given)
    except BrokenPipeError:
        sys.stdout = None  # The reader has gone, as after `| head`; do not flush at exit.
    except (InputError, OSError) as error:
        print(f"slatewise: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("slatewise: interrupted; earlier results are untouched", file=sys.stderr)
        return 130
    return 0
