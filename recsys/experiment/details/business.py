"""What the rules cost, and how exposure is shared among providers."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from recsys.base.arrays import evenly
from recsys.experiment.pipeline.stage import TOP_K, Stage
from recsys.metrics.accuracy import ndcg
from recsys.metrics.attention import Exposure
from recsys.metrics.diversity import ild
from recsys.metrics.evaluation import Evaluation, Values, measure
from recsys.metrics.exposure import gini_index
from recsys.metrics.paired import Comparison
from recsys.metrics.providers import exposure_by
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.constraints.unmet import Unmet
from recsys.rerank.method import Method

_MOST_LABELS, _MOST_LISTS = 20, 20_000
_ALL = "all of these together"
# Prices hold a share to within about this much.
_SHARE_SLACK = 0.005


def business_facts(
    test: Stage, evaluation: Evaluation, after: str, reranker: Method | None
) -> dict[str, Any]:
    """`after` is the last step's system, and `reranker` the chosen one, if there is one."""
    rules = test.batch.rules
    groups = [rule.column for rule in rules.one_label] if rules else []
    columns = dict.fromkeys(filter(None, [test.reference.provider, *groups]))
    return {
        "rules": _rule_costs(test.batch, reranker or TOP_K, evaluation, after),
        "exposure_by": {column: _exposure(column, evaluation, after) for column in columns},
    }


def _rule_costs(
    batch: PreparedBatch, reranker: Method, evaluation: Evaluation, after: str
) -> list[dict[str, Any]]:
    """Each rule alone against no rule and, if there are several, all of them together."""
    if (rules := batch.rules) is None or not (each := rules.each()):
        return []
    slates, unmet = evaluation.slates[after], dict[str, Unmet]()
    for missed in batch.unmet(slates):
        # A slate that is cut short is put down to all the caps.
        unmet |= {
            name: missed for name in each if name in (missed.rule, *missed.rule.split(" and "))
        }
    everywhere = np.unique([row for missed in unmet.values() for row in missed.rows])
    reached = batch.shares_of(slates.items)
    notes = {str(rule): f"it has {reached[rule.key]:.1%}" for rule in rules.shares}
    short = {str(rule) for rule in rules.shares if reached[rule.key] < rule.share - _SHARE_SLACK}
    notes |= {name: missed.problems[0] for name, missed in unmet.items()}
    counts = {name: len(missed.rows) for name, missed in unmet.items()} | {_ALL: len(everywhere)}

    rows = evenly(len(batch.candidates), _MOST_LISTS)
    some, reference = batch.take(rows), evaluation.reference.take(rows)

    def under(these: Rules) -> Values:
        return measure(reranker.apply(replace(some, rules=these)), reference, (ndcg, ild))

    free = under(Rules(value=rules.value))
    return [
        {
            "rule": name,
            "unmet": counts.get(name, 0),
            "short": name in short,
            "note": notes.get(name),
        }
        | {
            metric: asdict(Comparison.of(values, free[metric], reference.clusters))
            for metric, values in under(these).items()
        }
        for name, these in (each | ({_ALL: rules} if len(each) > 1 else {})).items()
    ]


def _exposure(column: str, evaluation: Evaluation, last: str) -> dict[str, Any]:
    """Each label's share of position-weighted exposure, for those that have the most."""
    catalogue = evaluation.reference.catalogue
    assert catalogue is not None
    before, after = (
        exposure_by(column, Exposure.of(evaluation.slates[system]), catalogue)
        for system in ("base", last)
    )
    both = after.join(before, on="label", suffix="_before", maintain_order="left")
    unshown = after.filter(slots=0).sort("items", descending=True, maintain_order=True)
    return {
        "labels": len(both),
        "rows": both.drop("items_before").head(_MOST_LABELS).to_dicts(),
        "unshown": {"before": len(before.filter(slots=0)), "after": len(unshown)},
        "gini": {
            name: gini_index(side["exposure"].to_numpy(), len(side))
            for name, side in (("before", before), ("after", after))
        },
        "largest_unshown": unshown["label"].head(_MOST_LABELS).to_list(),
    }
