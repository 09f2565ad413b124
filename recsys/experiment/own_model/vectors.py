"""The item vectors that `rerank` works with: given, stored with a tuning, or made on the spot."""

from typing import Any

from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.batches.dataset import CANDIDATES, Dataset
from recsys.experiment.own_model.options import RerankConfig
from recsys.rerank.batch import SAMPLE
from recsys.rerank.tuned.state import TunedState

EMBEDDINGS = "embeddings.parquet"


def vectors_for(data: Dataset, options: RerankConfig, tuned: TunedState | None) -> tuple[Any, Any]:
    """The vectors, and the table of items. A tuned re-ranker adds its other facets itself."""
    if options.embeddings is not None and not (options.space or options.text or options.centre):
        return options.embeddings, options.items
    # Imported late: ALS and the text encoders take longer to load than a small job takes to run.
    from recsys.candidates.taste import fit_taste
    from recsys.experiment.pipeline.content import Content, with_catalogue
    from recsys.experiment.pipeline.spaces import Spaces

    if tuned is None or options.tuned is None:
        history = None if data.stats is None else data.whole_history()
        pools, options = data.sample(SAMPLE).ranked[CANDIDATES], with_catalogue(options)
        content = Content.load(options, history or pools)
        return Spaces.fit(content, history, options, candidates=pools).main, content.catalogue
    leading = tuned.provenance.encoder.removeprefix("blend of ").partition(",")[0]
    stored = options.tuned.expanduser() / EMBEDDINGS
    if leading == "taste" and data.stats is not None and (options.refit or not stored.exists()):
        return fit_taste(data.whole_history(), 0), options.items
    if options.text and leading != "taste":
        return Content.load(options, data.sample(SAMPLE).ranked[CANDIDATES]).vectors, options.items
    if not stored.exists():
        raise InputError(f"{options.tuned} holds no item vectors: give --embeddings")
    if options.refit:
        log.warning("New items have no vector in %s; --embeddings brings newer ones.", stored)
    return stored, options.items
