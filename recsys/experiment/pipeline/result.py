"""The end of an experiment: the chosen setting, scored once on users or events it never saw."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from recsys.base.progress import log
from recsys.data.lists import ItemLists
from recsys.experiment.choosing.record import Record
from recsys.experiment.details.story import LATEST_LIKES
from recsys.experiment.details.summary import summary_of
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.stage import TOP_K, Stage
from recsys.experiment.tuning.search import Tuning
from recsys.metrics.evaluation import Evaluation
from recsys.metrics.registry import available_metrics
from recsys.metrics.running.evaluate import evaluation_of
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.method import Method
from recsys.rerank.tuned.reranker import Tuned, state_of
from recsys.rerank.tuned.state import TunedState


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    tuned: Tuned
    """What the verdict calls for: the chosen re-ranker, the re-scoring alone, or the top k."""
    tuning: Tuning
    test: Stage
    slates: dict[str, ItemLists]
    """Each system's, on test."""
    evaluation: Evaluation
    content: Content
    summary: dict[str, Any]
    """What `summary.json` holds."""
    plan: Plan
    record: Record
    recommendations: ItemLists | None = None
    """Everyone's slates, from `tuned`'s setting."""
    untested: dict[str, ItemLists] = field(default_factory=dict)
    """For the lists outside the test: each step's slates, and the latest likes as `history`."""

    @classmethod
    def score(
        cls,
        tuning: Tuning,
        test: Stage,
        plan: Plan,
        content: Content,
        facts: dict[str, Any],
        record: Record,
    ) -> Self:
        log.info("Scoring %s test lists.", f"{len(test.reference.users):,}")
        test = test.with_gain(tuning.gain)
        steps = _early_steps(test.plain, test.batch)
        unchanged = steps.get("rules", steps["base"])
        popular = {} if test.reference.history is None else {"popular": test.reference.popular}
        slates = {**popular, **test.rivals, **steps}
        for name, rival in test.rivals.items():  # The base's own source is scored once.
            if _same(rival, steps["base"]):
                slates[name] = steps["base"]
        chosen, priced = record.chosen(tuning), test.batch
        for method in tuning.spaces:
            if (trial := record.shown(tuning, method)) is None:
                slates[method] = unchanged
                continue
            reranker = tuning.reranker(trial)
            bonus = reranker.item_bonus(test.batch)
            slates[method] = replace(reranker.apply(test.batch, bonus), columns={})
            priced = replace(test.batch, known_bonus=bonus) if trial is chosen else priced
        slates["tuned"] = slates[chosen.method] if chosen else unchanged
        metrics = available_metrics(test.reference, [*plan.options.metric, *tuning.goal.metrics])
        evaluation = evaluation_of(slates, test.reference, plan.options, metrics)
        summary = summary_of(tuning, test, evaluation, plan, record, facts)
        delivers = summary["verdict"]["delivers"]
        if chosen and delivers == "tuned":
            tuned = _fitted(tuning.reranker(chosen), replace(test, batch=priced), with_gain=True)
        else:
            tuned = _fitted(TOP_K, test, with_gain=delivers == "gain")
        return cls(tuned, tuning, test, slates, evaluation, content, summary, plan, record)

    def deliver(self, ready: dict[str, ItemLists]) -> Self:
        """With the `recommendations` that the verdict calls for, out of `ready_slates`."""
        delivered = ready[self.summary["verdict"]["delivers"]]
        others = np.flatnonzero(self.test.reference.users.locate(delivered.key_ids) < 0)
        untested = {name: lists.take(others) for name, lists in ready.items()}
        return replace(self, recommendations=delivered, untested=untested)

    def deliver_to(self, everyone: PreparedBatch) -> Self:
        """The same, where the test's candidates were some of these: `tuned` applies as it is."""
        chosen, gain = self.record.chosen(self.tuning), self.test.gain
        state = state_of(self.tuned)
        if chosen and self.summary["verdict"]["delivers"] != "tuned":
            state = state_of(_fitted(self.tuning.reranker(chosen), self.test, with_gain=True))
        weighed = state.with_norms(gain.apply(everyone) if gain else everyone)
        plain = state_of(self.tuned).with_norms(everyone)
        return self.deliver(ready_slates(plain, weighed, self.tuning, self.record))

    def __repr__(self) -> str:
        return f"Result({self.tuned.reranker!r})\n{self.evaluation!r}"

    def _repr_html_(self) -> str:
        return self.evaluation._repr_html_()


def ready_slates(
    plain: PreparedBatch, weighed: PreparedBatch, tuning: Tuning, record: Record
) -> dict[str, ItemLists]:
    """Everyone's slates for each way that the test may turn out. `weighed` has the learned gain."""
    ready = _early_steps(plain, weighed)
    if (chosen := record.chosen(tuning)) is not None:
        ready["tuned"] = tuning.reranker(chosen).deliver(weighed)
    elif "rules" in ready:
        ready["rules"] = TOP_K.deliver(plain)  # Which tells of the rules that are not met.
    if plain.history is not None:
        past = replace(
            plain.own_history, values=None, times=None, disliked=None, columns={}, unmerged=None
        )
        ready["history"] = past.tail(LATEST_LIKES)
    return {name: replace(lists, columns={}) for name, lists in ready.items()}


def _early_steps(plain: PreparedBatch, weighed: PreparedBatch) -> dict[str, ItemLists]:
    steps = {"base": replace(plain, rules=None)}
    if plain.rules is not None and plain.rules.binding:
        steps["rules"] = plain
    if weighed.learned is not None:
        steps["gain"] = weighed
    return {name: replace(TOP_K.apply(batch), columns={}) for name, batch in steps.items()}


def _fitted(reranker: Method, test: Stage, with_gain: bool) -> Tuned:
    gain, batch = (test.gain, test.batch) if with_gain else (None, test.plain)
    blend = test.spaces.blend if test.spaces else None
    return Tuned(TunedState.fit(reranker, gain, batch, blend))


def _same(ours: ItemLists, theirs: ItemLists) -> bool:
    pairs = ((ours.offsets, theirs.offsets), (ours.items, theirs.items))
    return ours.item_ids is theirs.item_ids and all(np.array_equal(*pair) for pair in pairs)
