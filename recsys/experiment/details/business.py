"""What the rules cost, and how exposure is shared among providers."""

from typing import Any

from recsys.experiment.pipeline.stage import Stage
from recsys.metrics.attention import Exposure
from recsys.metrics.evaluation import Evaluation
from recsys.metrics.exposure import gini_index
from recsys.metrics.providers import exposure_by
from recsys.rerank.method import Method

_MOST_LABELS = 20


def business_facts(test: Stage, evaluation: Evaluation, reranker: Method | None) -> dict[str, Any]:
    columns = filter(None, [test.reference.provider])
    return {
        "rules": None,
        "exposure_by": {column: _exposure(column, evaluation) for column in columns},
    }


def _exposure(column: str, evaluation: Evaluation) -> dict[str, Any]:
    """Each label's share of position-weighted exposure, for those that have the most."""
    catalogue = evaluation.reference.catalogue
    assert catalogue is not None
    before, after = (
        exposure_by(column, Exposure.of(evaluation.slates[system]), catalogue)
        for system in ("base", "tuned")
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
