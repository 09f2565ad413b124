"""Applying one setting, given or tuned, to files of candidates."""

import uuid
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from recsys.base.errors import InputError
from recsys.base.limits import check_candidates
from recsys.base.notices import collecting
from recsys.batches.dataset import CANDIDATES, Batch, Dataset
from recsys.batches.inputs import open_dataset
from recsys.batches.scratch import scan_parts
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.experiment.folder.documents import SUMMARY
from recsys.experiment.own_model.lost import note_lost_lists
from recsys.experiment.own_model.options import RerankConfig
from recsys.experiment.own_model.vectors import EMBEDDINGS, vectors_for
from recsys.io.embedding_files import save_embeddings
from recsys.io.formats.write import check_output, write_table
from recsys.io.loading.catalogue import read_catalogue
from recsys.io.loading.joins import check_known, check_vectors
from recsys.rerank.batch import SAMPLE, PreparedBatch
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.explanation import explanation
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.method import Method
from recsys.rerank.methods.registry import find_method
from recsys.rerank.outcome import refuse_no_slates
from recsys.rerank.tuned.state import TunedState
from recsys.rerank.tuned.storage import TUNED_FILE, load_state, save_state


def rerank_file(candidates: Any, **settings: Any) -> int:
    """Write the slates to `out`, and return how many there are. Large files are streamed.

    `settings` are the keys of `RerankConfig`: `embeddings`, `out`, `events`, `tuned` and more.
    """
    options = RerankConfig(candidates=candidates, **settings)
    check_output(options.out, options.inputs().values())
    method, tuned = _setting(options)
    options, rules = _with_items(options, method, tuned)
    ranked, beside = {CANDIDATES: candidates}, options.out.parent
    with open_dataset(options, ranked, options.events, scratch=beside) as data:
        blank, gain = _blank(data, options, method, tuned, rules), tuned.gain if tuned else None
        if tuned and options.refit and data.stats is not None:
            bias, gain = tuned.recounted(data.whole_history(), blank.space)
            blank = replace(blank, bias=bias)
        elif tuned and not options.refit:
            blank = tuned.with_norms(blank)
        job = _Job(method, blank, gain, options.explain, data.folder)
        if options.save_tuned or method.needs_fitting(blank):
            with collecting():  # A sample's counts would mislead.
                sample = job.prepared(data.sample(blank.sample_size))[1]
                sample = method.fitted(sample, data.histories(SAMPLE))
            blank = replace(blank, known_norms=sample.known_norms, known_bonus=sample.known_bonus)
            job = replace(job, blank=blank)
        data.executor.share(job)
        parts, lists, slates = zip(*data.map(job, "Re-ranking"), strict=True)
        if not any(slates):
            refuse_no_slates(sum(lists))
        write_table(scan_parts(parts) if data.scratch else pl.concat(parts), options.out)
    if tuned and options.save_tuned:
        save_state(TunedState.fit(method, gain, sample, tuned.blend), options.save_tuned)
        if options.embeddings is None:
            save_embeddings(blank.space, options.save_tuned.expanduser() / EMBEDDINGS)
    return int(sum(slates))


@dataclass(frozen=True, eq=False)
class _Job:
    method: Method
    blank: PreparedBatch
    """With all that the batches have in common, and none of their lists."""
    gain: LearnedGain | None
    explain: bool
    scratch: Path | None

    def prepared(self, batch: Batch) -> tuple[PreparedBatch, PreparedBatch]:
        """As the model gave it, and with the learned gain."""
        pools = batch.ranked[CANDIDATES]
        check_candidates(pools.longest)
        plain = self.blank.with_lists(pools, batch.history)
        return plain, self.gain.apply(plain) if self.gain and len(pools) else plain

    def __call__(self, batch: Batch) -> tuple[pl.DataFrame | Path, int, int]:
        """The slates, on disk if the candidates were, and the numbers of lists and of slates."""
        plain, weighed = self.prepared(batch)
        slates = self.method.deliver(weighed)
        note_lost_lists(slates)
        table = explanation(plain, slates, weighed) if self.explain else slates.to_frame()
        if self.scratch is None:
            return table, len(slates), slates.active_users
        table.write_parquet(file := self.scratch / f"{uuid.uuid4().hex}.parquet", compression="lz4")
        return file, len(slates), slates.active_users


def _setting(options: RerankConfig) -> tuple[Method, TunedState | None]:
    fields = options.set | options.model_dump(include={"diversity"}, exclude_none=True)
    if options.save_tuned:
        _check_save_tuned(options.save_tuned, options.refit)
    if options.tuned is None:
        if options.refit:
            raise InputError("--refit needs --tuned")
        method = find_method(options.method or "density")
        # Without embeddings, categories may be what any method diversifies in.
        is_unused = options.embeddings is not None and "versatility" not in fields
        if options.category and ("category" in method.model_fields or is_unused):
            fields["category"] = options.category
        return method(**fields), None
    if given := [
        *fields,
        *(name for name in ("category", "space", "centre") if getattr(options, name)),
    ]:
        raise InputError(f"--tuned brings its own {given[0]}; leave that flag out")
    tuned = load_state(options.tuned, options.method)
    if options.refit and options.events is None and tuned.norms.population is not None:
        raise InputError("a refit needs the whole log: give --events")
    return tuned.reranker, tuned


def _check_save_tuned(folder: Path, refit: bool) -> None:
    if not refit:
        raise InputError("--save-tuned needs --tuned and --refit")
    if (folder.expanduser() / SUMMARY).exists():
        raise InputError(f"{folder} is a run folder, whose results a refit would no longer match")
    check_output(folder / TUNED_FILE, extensions=(".zip",))


def _with_items(
    options: RerankConfig, method: Method, tuned: TunedState | None
) -> tuple[RerankConfig, Rules | None]:
    """The items are read first, so that impossible rules are refused before a large file is."""
    given = Rules.of(options)
    rules = given if tuned is None or tuned.rules is None else tuned.rules.merged(given or Rules())
    if options.items is not None:
        category = None if str(options.category).lower() == "none" else options.category
        columns = [*options.text, *(tuned.columns if tuned else method.columns())]
        columns += [*filter(None, [category]), *(rules.label_columns if rules else ())]
        catalogue = read_catalogue(
            *(options.items, columns, options),
            numbers=[rules.value] if rules and rules.value else [],
            find_category=not (tuned or options.category)
            and (options.embeddings is None or method.versatility > 0),
        )
        catalogue = replace(catalogue, category=category) if category else catalogue
        if rules:
            rules.check(catalogue, options.k or (tuned.k if tuned else 10))
        options = options.model_copy(update={"items": catalogue})
    return options, given


def _blank(
    data: Dataset,
    options: RerankConfig,
    method: Method,
    tuned: TunedState | None,
    rules: Rules | None,
) -> PreparedBatch:
    """Checked against the items of all the candidates."""
    offered = data.ranked_stats[CANDIDATES]
    vectors, items = vectors_for(data, options, tuned)
    prepare = tuned.prepare if tuned else partial(PreparedBatch.prepare, columns=method.columns())
    blank = prepare(
        *(ItemLists.empty(Ids.count(0), offered.item_ids), vectors),
        options.k or (tuned.k if tuned else 10),
        items=items,
        rules=rules,
        reading=options,
        stats=data.stats,
    )
    if not blank.space.has_vector.any():
        raise InputError("every vector is zero or empty, so there is nothing to diversify by")
    check_vectors(offered, CANDIDATES, blank.space)
    if (catalogue := blank.catalogue) is not None:
        check_known(offered, CANDIDATES, catalogue.ids, "the items table")
    if blank.rules:
        blank.rules.warn_of_unknown(
            offered.item_ids, blank.space.ids, catalogue.ids if catalogue else None
        )
    return blank
