"""slatewise neighbours"""

from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.analytics.similar.options import SimilarOptions
from recsys.base.errors import InputError
from recsys.base.limits import MAX_K
from recsys.base.progress import log
from recsys.base.settings import Settings
from recsys.cli.flags import add_flags
from recsys.rerank.constraints.options import RuleOptions

if TYPE_CHECKING:
    import polars as pl

    from recsys.data.items.embeddings import Embeddings

_LONGEST_TITLE = 100
_RERANKING = {"diversity", "method", "pool", *RuleOptions.model_fields}


class _Subject(Settings):
    item: str | None = None
    """The id of the item whose neighbours to find. They are the nearest, unless you give
    --diversity, --method, --pool or a rule."""
    query: str | None = None
    """Words to search for, in embeddings that `slatewise embed` made."""
    out: Path | None = None
    """A table to write. Without --item or --query, it gets a diversified list for every item."""
    words: str | None = None
    """Where the pretrained vectors are now, if they have moved."""


class Options(SimilarOptions, _Subject):
    pass


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("embeddings", metavar="EMBEDDINGS", help="A file of item vectors.")
    add_flags(parser, Options, skip=["embeddings", "shown", "shown_half_life", "provider"])
    parser.add_argument("--json", action="store_true", help="Print JSON, not a table.")


def execute(json: bool, **flags: Any) -> None:
    from recsys.io.embedding_files import load_embeddings
    from recsys.io.formats.write import check_output, write_table

    options = Options(**flags)
    subjects = (options.item is not None) + (options.query is not None)
    if subjects > 1 or not (subjects or options.out):
        raise InputError("give either --item ID or --query TEXT, or --out FILE for all items")
    if options.out:
        check_output(options.out, [options.inputs(), options.words])
    space = load_embeddings(options.embeddings, options)
    if subjects:
        found = _one_list(space, options)
        _print(found, space, options, json)
    else:
        if json:
            raise InputError("--json prints one list; for all items, give --out FILE.jsonl")
        from recsys.analytics.similar.lists import similar_items

        settings = {key: at for key, at in flags.items() if key in SimilarOptions.model_fields}
        found = similar_items(**settings | {"embeddings": space})
    if options.out:
        write_table(found, options.out)
        log.info("Wrote %s rows to %s.", f"{len(found):,}", options.out)


def _one_list(space: "Embeddings", options: Options) -> "pl.DataFrame":
    from recsys.analytics.neighbours import neighbours

    subject: dict[str, Any] = {"item": options.item, "query": options.query}
    if options.query is not None:
        from recsys.text.storage import encoder_beside

        subject["encoder"] = encoder_beside(Path(options.embeddings), options.words, space)
    if not options.model_fields_set & _RERANKING:
        return neighbours(space, k=options.k, **subject)
    # Imported late: the re-rankers take longer to load than a search takes.
    from recsys.analytics.similar.lists import diversified
    from recsys.data.lists import ItemLists

    near = neighbours(space, k=min(options.candidates, MAX_K), **subject)
    key = [options.item or options.query]
    pool = ItemLists.from_arrays([range(len(near))], [near["cosine"]], users=key, ids=near["item"])
    return diversified(pool, space, options).select("rank", item="neighbour", cosine="cosine")


def _print(found: "pl.DataFrame", space: "Embeddings", options: Options, json: bool) -> None:
    import polars as pl

    from recsys.data.ids import Ids
    from recsys.data.items.catalogue import Catalogue
    from recsys.io.loading.catalogue import read_catalogue
    from recsys.io.versions import to_json
    from recsys.report.terminal import print_table

    if options.items is None and Path(options.embeddings).suffix.lower() in (".npy", ".npz"):
        catalogue = Catalogue(space.ids, pl.DataFrame())
    else:
        catalogue = read_catalogue(options.items or options.embeddings, (), options)
    found = found.with_columns(title=catalogue.titles(Ids(found["item"])))
    if json:
        print(to_json({"neighbours": found.to_dicts()}), end="")
        return
    subject = options.query or catalogue.titles(Ids(pl.Series([options.item])))[0]
    print_table(
        f"Nearest to {_shortened(subject)}",
        ["item", "title", "cosine"],
        (
            [str(item), _shortened(title), f"{cosine:.3f}"]
            for item, title, cosine in found["item", "title", "cosine"].rows()
        ),
        text_columns=2,
    )


def _shortened(title: str) -> str:
    line = " ".join(title.split())
    return line if len(line) <= _LONGEST_TITLE else f"{line[: _LONGEST_TITLE - 1]}…"
