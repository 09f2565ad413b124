"""The end of an experiment: the chosen setting, scored once on users or events it never saw."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from recsys.base.progress import log
from recsys.data.lists import ItemLists
from recsys.experiment.choosing.record import Record
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.stage import TOP_K, Stage
from recsys.experiment.tuning.search import Tuning
from recsys.io.versions import stamped
from recsys.metrics.evaluation import Evaluation
from recsys.metrics.paired import Comparison
from recsys.metrics.registry import available_metrics
from recsys.metrics.running.evaluate import evaluation_of
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.tuned.reranker import Tuned


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    tuned: Tuned
    """The chosen re-ranker; the top k by score if nothing qualified."""
    tuning: Tuning
    test: Stage
    slates: dict[str, ItemLists]
    evaluation: Evaluation
    content: Content
    facts: dict[str, Any]
    """The data's counts, the protocol and the like, for the summary."""
    record: Record
    recommendations: ItemLists | None = None

    @classmethod
    def score(
        cls,
        tuning: Tuning,
        test: Stage,
        plan: Plan,
        content: Content,
        facts: dict[str, Any],
        record: Record | None = None,
    ) -> Self:
        log.info("Scoring %s test users.", f"{len(test.reference.users):,}")
        test = test.with_gain(tuning.gain)
        slates = {"popular": test.reference.popular, "base": test.base}
        unchanged = test.base
        if plan.rules is not None:
            unchanged = slates["rules"] = TOP_K.apply(test.plain)
        if test.batch.learned is not None:
            slates["gain"] = TOP_K.apply(test.batch)
        for method in tuning.spaces:
            best = tuning.best(method)
            slates[method] = unchanged if best is None else tuning.reranker(best).apply(test.batch)
        if (winner := tuning.best()) is None:
            tuned, slates["tuned"] = Tuned.fit(TOP_K, None, test.plain), unchanged
        else:
            tuned = Tuned.fit(tuning.reranker(winner), test.gain, test.batch)
            slates["tuned"] = slates[winner.method]
        metrics = available_metrics(test.reference, [*plan.options.metric, *plan.goal.metrics])
        evaluation = evaluation_of(slates, test.reference, plan.options, metrics)
        return cls(tuned, tuning, test, slates, evaluation, content, facts, record or Record())

    def deliver(self, ready: dict[str, ItemLists]) -> Self:
        """With the `recommendations` that the verdict calls for, out of `ready_slates`."""
        return replace(self, recommendations=ready["tuned"])

    def deliver_to(self, everyone: PreparedBatch) -> Self:
        """The same, where the test's own candidates were some of these."""
        return self.deliver({"tuned": self.tuned.reranker.deliver(self.tuned.weigh(everyone))})

    def __repr__(self) -> str:
        return f"Result({self.tuned.reranker!r})\n{self.evaluation!r}"

    def _repr_html_(self) -> str:
        return self.evaluation._repr_html_()

    @property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        tuning, goal = self.tuning, self.tuning.goal
        bests = {method: tuning.best(method) for method in tuning.spaces}
        chosen = None
        if winner := tuning.best():
            chosen = {
                "method": winner.method,
                "fields": winner.fields,
                "validation": {name: asdict(found) for name, found in winner.ratios.items()},
                "uncertified": goal.uncertified(winner.ratios),
            }
        return stamped(
            "summary",
            **self.evaluation.to_dict(),
            chosen=chosen,
            against_rules=self._against_rules(),
            settings={method: best and best.fields for method, best in bests.items()},
            goal={
                "maximize": goal.maximize,
                "floors": goal.floors,
                "aims": goal.aims,
                "against": tuning.against,
                "lower_is_better": [
                    metric.name for metric in goal.metrics if metric.lower_is_better
                ],
            },
            gain="the score, as asked" if tuning.gain is None else tuning.gain.note,
            hypervolume={"axes": goal.axes, "all": tuning.hypervolume()}
            | {method: tuning.hypervolume(method) for method in tuning.spaces},
            trials=len(tuning.trials),
            pool_recall=self.test.ceiling,
            density=self.test.mean_densities(),
            **self.facts,
        )

    def _against_rules(self) -> dict[str, Any] | None:
        """The tuned slates' changes from the `rules` row, if the floors were kept against that."""
        if self.tuning.against != "rules":
            return None
        tuned, ruled = (self.evaluation.values[system] for system in ("tuned", "rules"))
        return {name: asdict(Comparison.of(tuned[name], ruled[name])) for name in tuned}


def ready_slates(
    plain: PreparedBatch, weighed: PreparedBatch, tuning: Tuning, record: Record
) -> dict[str, ItemLists]:
    """Everyone's slates for each way that the test may turn out. `weighed` has the learned gain."""
    if (chosen := record.chosen(tuning)) is None:
        return {"tuned": TOP_K.deliver(plain)}
    return {"tuned": tuning.reranker(chosen).deliver(weighed)}
