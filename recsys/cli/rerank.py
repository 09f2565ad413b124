"""slatewise rerank"""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from pydantic import Field

from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.base.settings import Input, Settings, SlateLength
from recsys.cli.flags import add_flags
from recsys.data.options import EventOptions


class _Inputs(Settings):
    candidates: Input
    embeddings: Input
    """Item vectors."""
    out: Path
    """The table of slates to write: .parquet, .csv, .tsv or .jsonl."""
    events: Input = None
    """The users' histories. Seen items are left out, and density gets its targets."""
    k: SlateLength | None = None
    """The length of a slate. By default 10, or what was tuned for."""
    method: str | None = None
    """density (the default), mmr, msd or dpp."""
    diversity: float | None = None
    """From 0, the top k by score, to 1. By default 0.3."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Another of the method's fields, as in match=1."""
    tuned: Path | None = None
    """A run folder whose tuned re-ranker to apply."""


class Options(EventOptions, _Inputs):
    pass


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("candidates", metavar="CANDIDATES", help="A table of user, item and score.")
    add_flags(parser, Options, skip=["candidates"], required=["embeddings", "out"])


def execute(**flags: Any) -> None:
    from recsys.data.tables.write import check_output, write_table
    from recsys.rerank.base import Reranker
    from recsys.rerank.registry import find_method
    from recsys.rerank.request import Request
    from recsys.rerank.tuned import Tuned

    options = Options(**flags)
    check_output(options.out, options.inputs().values())
    fields = options.set | ({} if options.diversity is None else {"diversity": options.diversity})
    reranker: Reranker | Tuned
    if options.tuned is None:
        reranker, k = find_method(options.method or "density")(**fields), 10
    elif fields or options.method:
        raise InputError("--tuned brings its own method and fields; leave those flags out")
    else:
        reranker = Tuned.load(options.tuned)
        k = reranker.k
    request = Request.prepare(
        options.candidates, options.embeddings, options.k or k, options.events, options
    )
    slates = reranker.apply(request)
    write_table(slates.to_frame(), options.out)
    log.info("Wrote the slates of %s users to %s.", f"{len(slates):,}", options.out)
