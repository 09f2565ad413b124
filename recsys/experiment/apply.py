"""Applying one setting, given or tuned, to files of candidates."""

import polars as pl

from recsys.base.errors import InputError
from recsys.experiment.config import RerankConfig
from recsys.rerank.explanation import explanation
from recsys.rerank.registry import find_method
from recsys.rerank.request import Request
from recsys.rerank.rules import Rules
from recsys.rerank.tuned import Tuned


def rerank_files(options: RerankConfig) -> pl.DataFrame:
    fields = options.set | options.model_dump(include={"diversity", "category"}, exclude_none=True)
    sources, rules = (options.candidates, options.embeddings), Rules.of(options)
    if options.tuned is None:
        if options.refit:
            raise InputError("--refit needs --tuned")
        reranker = find_method(options.method or "density")(**fields)
        request = weighed = Request.prepare(
            *(*sources, options.k or 10, options.events),
            items=options.items,
            columns=reranker.columns(),
            rules=rules,
            reading=options,
        )
    elif fields:
        raise InputError(f"--tuned brings its own {next(iter(fields))}; leave that flag out")
    else:
        tuned = Tuned.load(options.tuned, options.method)
        request = tuned.prepare(
            *sources,
            options.k,
            history=options.events,
            items=options.items,
            rules=rules,
            reading=options,
        )
        tuned = tuned.refitted(request) if options.refit else tuned
        reranker, weighed = tuned.reranker, tuned.weigh(request)
    slates = reranker.deliver(weighed)
    return explanation(request, slates, weighed) if options.explain else slates.to_frame()
