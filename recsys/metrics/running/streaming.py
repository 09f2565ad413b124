"""Scoring files of slates part by part, with the values that they would get in memory."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recsys.base.errors import InputError
from recsys.batches.executors import Executor, Warnings, with_warnings
from recsys.batches.notes import warn
from recsys.batches.partition import Partition, Scratch
from recsys.batches.spilled import Spilled
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.io.loading.lists import (
    EVENT_COLUMNS,
    LATER_COLUMNS,
    RANKED_COLUMNS,
    rank_table,
    system_name,
)
from recsys.io.tables.columns import SYSTEM
from recsys.metrics.exposure import FROM_COUNTS
from recsys.metrics.options import EvaluateOptions
from recsys.metrics.running.blocks import Portable, measure_block, portable
from recsys.metrics.running.merged import MergedEvaluation, Stored
from recsys.metrics.scoring import Metric, Reference

# The table that a system is in, and its code there if the table holds several.
Place = tuple[int, int | None]
Part = tuple[Spilled | None, ...]


@dataclass(frozen=True, eq=False)
class Streamed:
    """The inputs of an evaluation, in parts."""

    partition: Partition
    scratch: Scratch
    tables: list[Spilled]
    places: dict[str, Place]
    truth: Spilled | None
    events: Spilled | None

    @classmethod
    def read(
        cls,
        systems: Mapping[str, Any] | Sequence[str],
        truth: Any,
        history: Any,
        options: EvaluateOptions,
        workers: Executor,
    ) -> "Streamed":
        scratch = Scratch(options.scratch, workers)
        partition = Partition(workers, scratch.path, options.part_rows, options)
        named = isinstance(systems, Mapping)
        for source in systems.values() if isinstance(systems, Mapping) else systems:
            partition.add(source, (*RANKED_COLUMNS, *([] if named else [SYSTEM.optional()])))
        logs = [source for source in (history, truth) if source is not None]
        for source, columns in zip(logs, (EVENT_COLUMNS, LATER_COLUMNS), strict=False):
            partition.add(source, columns, events=True)
        tables = partition.finish()
        held_out = None if truth is None else tables.pop()
        events = None if history is None else tables.pop()
        places: dict[str, Place] = {}
        for at, (given, table) in enumerate(zip(systems, tables, strict=True)):
            within: dict[str, int | None] = {given if named else system_name(given): None}
            if len(named_in_it := table.ids.get("system", Ids.count(0))) > 1:
                within = {name: code for code, name in enumerate(named_in_it.values)}
            for name, code in within.items():
                places[f"{given}:{name}" if name in places else name] = at, code
        for name, (at, _) in places.items():
            for other, what in ((held_out, "the held-out events"), (events, "the events")):
                if other is not None:
                    partition.check_join(tables[at], name, other, what, new_users=other is events)
        return cls(partition, scratch, tables, places, held_out, events)

    def outlines(self) -> tuple[dict[str, ItemLists], ItemLists | None, ItemLists | None]:
        """The slates, truth and history: without users, but with every item and its count."""
        slates = {name: self.tables[at].outline() for name, (at, _) in self.places.items()}
        truth, past = (None if log is None else log.outline() for log in (self.truth, self.events))
        return slates, truth, past

    def score(self, blank: Reference, metrics: Sequence[Metric]) -> tuple[MergedEvaluation, float]:
        """Also the share of the truth that is in the events."""
        workers = self.partition.workers
        workers.share(blank.space, blank.catalogue, blank.propensities, blank)
        task = partial(
            _score_part, blank, portable(metrics), list(self.places.values()), self.scratch.path
        )
        label = f"Scoring in {self.partition.count} parts."
        scored = self.partition.map(task, self.truth, self.events, *self.tables, label=label)
        folders, warnings, *counts = zip(*scored, strict=True)
        for of_system in zip(*warnings, strict=True):
            warn([warning for of_part in of_system for warning in of_part])
        sizes, seen, held_out = map(np.array, counts)
        self.partition.discard()
        item_ids = {name: self.tables[at].ids["item"] for name, (at, _) in self.places.items()}
        found = MergedEvaluation.of(Stored(self.scratch, folders, sizes, item_ids), blank, metrics)
        return found, seen.sum() / max(1, held_out.sum())


def _score_part(
    blank: Reference, metrics: Portable, places: Sequence[Place], scratch: Path, part: Part
) -> tuple[Path, list[Warnings], int, int, int]:
    """Each system's warnings stay apart, since two may come from files of one name."""
    truth, past = (None if table is None else table.history() for table in part[:2])
    if truth is not None and past is not None and part[1] and part[1].min_history > 1:
        truth = truth.among(past.key_ids.take(np.flatnonzero(past.lengths)))
    tables = [table.table() for table in part[2:] if table is not None]
    systems, warnings = [], []
    for at, code in places:
        table = tables[at]
        if code is not None:
            table = replace(table, frame=table.frame.filter(pl.col("system") == code))
        ranked, raised = with_warnings(rank_table, table)
        systems.append(ranked.head(blank.k))
        warnings.append(raised)
    with_users = [*systems, *([] if truth is None else [truth])]
    users = reduce(Ids.union, (lists.key_ids for lists in with_users))
    reference = replace(blank, users=users, truth=truth, history=past)

    arrays: dict[str, Any] = {}
    for number, lists in enumerate(systems):
        shown = lists.for_keys(users)
        arrays |= {f"{number}-lengths": shown.lengths, f"{number}-items": shown.items}
        for at, (name, values) in enumerate(measure_block(shown, reference, metrics).items()):
            _check_mergeable(name, values, metrics[at])
            arrays[f"{number}-{at}"] = values
    if truth is not None:
        arrays["relevant"] = reference.relevant
    if past is not None:
        arrays["activity"] = reference.own_history.lengths
        if reference.space is not None:
            arrays["breadth"] = reference.history_density
    (folder := scratch / uuid.uuid4().hex).mkdir()
    users.values.to_frame().write_ipc(folder / "users.ids", compression="lz4")
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", values)
    if truth is None or past is None:
        return folder, warnings, len(users), 0, 0
    return folder, warnings, len(users), int(truth.shared_with(past).sum()), len(truth.items)


class Unmergeable(InputError):
    """A user's own metric needs all the slates at once."""


def _check_mergeable(name: str, values: Any, metric: str | Metric) -> None:
    if not np.ndim(values) and metric not in [one.name for one in FROM_COUNTS]:
        raise Unmergeable(
            f"the metric {name} is one number for all users, so it cannot be streamed"
        )
