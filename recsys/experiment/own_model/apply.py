"""Applying one setting, given or tuned, to files of candidates."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from recsys.base.errors import InputError
from recsys.batches.executors import open_executor, with_warnings
from recsys.batches.partition import Partition, Scratch, should_stream
from recsys.experiment.folder.documents import SUMMARY
from recsys.experiment.own_model.options import RerankConfig
from recsys.experiment.own_model.streaming import Stream, slates_table
from recsys.io.formats.write import check_output, write_table
from recsys.io.loading.lists import EVENT_COLUMNS, RANKED_COLUMNS, load_history
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.method import Method
from recsys.rerank.methods.registry import find_method
from recsys.rerank.tuned.reranker import TUNED_FILE, Tuned


def rerank_file(candidates: Any, **settings: Any) -> int:
    """Write the slates to `out`, and return how many users have one. Large files are streamed.

    `settings` are the keys of `RerankConfig`: `embeddings`, `out`, `events`, `tuned` and more.
    """
    options = RerankConfig(candidates=candidates, **settings)
    check_output(options.out, options.inputs().values())
    reranker, tuned = _setting(options)
    if should_stream([candidates, options.events], options):
        return _stream(options, reranker, tuned)
    batch = weighed = _prepare(options, reranker, tuned, candidates, options.events)
    if tuned:
        tuned = tuned.refitted(batch) if options.refit else tuned
        weighed = tuned.weigh(batch)
    slates = reranker.deliver(weighed, options.scheduler)
    write_table(slates_table(batch, slates, weighed, options.explain), options.out)
    if tuned and options.save_tuned:
        tuned.save(options.save_tuned)
    return slates.active_users


def _setting(options: RerankConfig) -> tuple[Method, Tuned | None]:
    fields = options.set | options.model_dump(include={"diversity", "category"}, exclude_none=True)
    if options.save_tuned:
        _check_save_tuned(options.save_tuned, options.refit)
    if options.tuned is None:
        if options.refit:
            raise InputError("--refit needs --tuned")
        return find_method(options.method or "density")(**fields), None
    if fields:
        raise InputError(f"--tuned brings its own {next(iter(fields))}; leave that flag out")
    if options.refit and options.events is None:
        raise InputError("a refit needs the whole log: give --events")
    tuned = Tuned.load(options.tuned, options.method)
    return tuned.reranker, tuned


def _check_save_tuned(folder: Path, refit: bool) -> None:
    if not refit:
        raise InputError("--save-tuned needs --tuned and --refit")
    if (folder.expanduser() / SUMMARY).exists():
        raise InputError(f"{folder} is a run folder, whose results a refit would no longer match")
    check_output(folder / TUNED_FILE, extensions=(".zip",))


def _prepare(
    options: RerankConfig, reranker: Method, tuned: Tuned | None, candidates: Any, history: Any
) -> PreparedBatch:
    prepare = tuned.prepare if tuned else partial(PreparedBatch.prepare, columns=reranker.columns())
    return prepare(
        *(candidates, options.embeddings, options.k or (tuned.k if tuned else 10)),
        history=history,
        items=options.items,
        rules=Rules.of(options),
        reading=options,
    )


def _stream(options: RerankConfig, reranker: Method, tuned: Tuned | None) -> int:
    with (
        open_executor(options.scheduler) as workers,
        Scratch(options.scratch or options.out.parent, workers) as scratch,
    ):
        partition = Partition(workers, scratch.path, options.part_rows, options)
        partition.add(options.candidates, RANKED_COLUMNS)
        if options.events is not None:
            partition.add(options.events, EVENT_COLUMNS, events=True)
        pools, events, *_ = *partition.finish(), None
        assert pools is not None
        blank = _prepare(options, reranker, tuned, pools.outline(), None)
        if events is not None:
            partition.check_join(pools, "the candidates", events, "the events", new_users=True)
        gain = tuned.gain if tuned else None
        if tuned and options.refit:
            # The parts have warned of what the log lacks already.
            history, _ = with_warnings(partial(load_history, options=options), options.events)
            bias, gain = tuned.recounted(history, blank.space)
            blank = replace(blank, bias=bias)
            del history
        elif tuned:
            blank = replace(tuned, gain=None).weigh(blank)
        workers.share(blank.space, blank.catalogue, blank.rules, gain)
        stream = Stream(partition, pools, events, blank, gain)
        if blank.known_norms is None:
            stream = stream.fitted(reranker)
        users = stream.write(reranker, options.explain, scratch.path, options.out)
    if options.save_tuned:
        batch = replace(stream.blank, candidates=pools.outline())
        Tuned.fit(reranker, gain, batch).save(options.save_tuned)
    return users
