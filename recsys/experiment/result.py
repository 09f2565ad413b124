"""The end of an experiment: the chosen setting, scored once on users or events it never saw."""

from dataclasses import dataclass, field
from typing import Any, Self

from recsys.base.progress import log
from recsys.data.catalogue import Catalogue
from recsys.data.formats import stamped
from recsys.data.lists import ItemLists
from recsys.embed.retrieval import most_popular
from recsys.experiment.stage import Stage
from recsys.experiment.tuning import Tuning
from recsys.metrics.evaluation import Evaluation
from recsys.metrics.registry import available_metrics
from recsys.rerank.mmr import MMR
from recsys.rerank.tuned import Tuned


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    tuned: Tuned
    """The chosen re-ranker; the top k by score if nothing qualified."""
    tuning: Tuning
    test: Stage
    slates: dict[str, ItemLists]
    evaluation: Evaluation
    catalogue: Catalogue | None = None
    recommendations: ItemLists | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    """The data's counts, the protocol and the like, for the summary."""

    @classmethod
    def score(cls, tuning: Tuning, test: Stage, **others: Any) -> Self:
        request, reference = test.request, test.reference
        assert request.history is not None
        log.info("Scoring %s test users.", f"{len(reference.users):,}")
        slates = {
            "popular": most_popular(request.history, reference.users, request.k),
            "base": test.base,
        }
        for method in tuning.spaces:
            best = tuning.best(method)
            slates[method] = test.base if best is None else tuning.reranker(best).apply(request)
        if (winner := tuning.best()) is None:
            tuned = Tuned.fit("mmr", MMR(diversity=0), request)
        else:
            tuned = Tuned.fit(winner.method, tuning.reranker(winner), request)
        slates["tuned"] = test.base if winner is None else slates[winner.method]
        evaluation = Evaluation.of(slates, reference, available_metrics(reference))
        return cls(tuned, tuning, test, slates, evaluation, **others)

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
                "validation": {name: vars(found) for name, found in winner.ratios.items()},
                "uncertified": goal.uncertified(winner.ratios),
            }
        return stamped(
            "summary",
            **self.evaluation.to_dict(),
            chosen=chosen,
            settings={method: best and best.fields for method, best in bests.items()},
            goal={"maximize": goal.maximize, "floors": goal.floors},
            trials=len(tuning.trials),
            pool_recall=self.test.ceiling,
            density=self.test.mean_densities(),
            **self.facts,
        )
