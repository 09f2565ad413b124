"""The public functions that take settings. Each setting is also a flag of the same name.

A table may be a path, or a polars or pandas frame. Each function loads its code when first called.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.analytics.breadth.options import BreadthOptions
from recsys.analytics.confidence.answers import ConfidenceOptions
from recsys.analytics.diagnosis.analysis import DiagnosisOptions
from recsys.analytics.drift.slices import DriftOptions
from recsys.analytics.groups.options import GroupOptions
from recsys.base.signatures import takes
from recsys.experiment.config import RunConfig
from recsys.experiment.own_model.options import RerankConfig, TuneConfig
from recsys.io.loading.options import EventOptions
from recsys.metrics.options import EvaluateOptions
from recsys.text.options import EmbedConfig

if TYPE_CHECKING:
    import polars as pl

    from recsys.analytics.confidence.analysis import Confidence
    from recsys.analytics.groups.analysis import GroupDensity
    from recsys.data.items.embeddings import Embeddings
    from recsys.metrics.evaluation import Evaluation
    from recsys.metrics.scoring import Metric
    from recsys.report.analyses.breadth import ReportedBreadth
    from recsys.report.analyses.drift import ReportedDrift
    from recsys.report.analyses.health import ReportedDiagnosis
    from recsys.report.run.result import ReportedResult


@takes(RunConfig)
def run(config: str | Path | None = None, /, **settings: Any) -> ReportedResult:
    """From a log of `events` to a tuned, varied slate for every user.

    It splits the log, finds the best source of candidates, tunes the re-rankers on the validation
    part and scores the test part once. With `out`, it writes the run folder and its report.
    `config` is a TOML file, whose keys the other arguments override.
    """
    from recsys.report.run.result import run

    return run(config, **settings)


@takes(TuneConfig)
def tune(
    candidates: Any = None, *, config: str | Path | None = None, **settings: Any
) -> ReportedResult:
    """Tune the trade-off on your own model's `candidates`.

    It tunes on half of the users with held-out items, and reports on the other half.
    `config` is a TOML file, whose keys the other arguments override.
    """
    from recsys.report.run.result import tune

    return tune(candidates, config=config, **settings)


@takes(RerankConfig)
def rerank_file(candidates: Any, **settings: Any) -> int:
    """Write a slate for each list of `candidates` to `out`, and return how many there are.

    A file that is too large for memory is re-ranked in batches.
    """
    from recsys.experiment.own_model.apply import rerank_file

    return rerank_file(candidates, **settings)


@takes(EvaluateOptions)
def evaluate(
    systems: Mapping[str, Any] | Sequence[str],
    *,
    truth: Any = None,
    history: Any = None,
    embeddings: Any = None,
    k: int = 10,
    items: Any = None,
    metrics: Sequence[str | Metric] | None = None,
    **settings: Any,
) -> Evaluation:
    """Score each system's top `k`, and compare them with the one named `base`, or else the first.

    `systems` are slates by name, or a list of files. `truth` has the held-out events, `history`
    the events before them, `embeddings` the item vectors and `items` the table of items. By
    default every metric is computed that these allow; `metrics` picks some.
    """
    from recsys.metrics.running.evaluate import evaluate

    inputs = {"truth": truth, "history": history, "embeddings": embeddings, "items": items}
    return evaluate(systems, k=k, metrics=metrics, **inputs, **settings)


@takes(EventOptions)
def taste_space(events: Any, *, seed: int = 0, **settings: Any) -> Embeddings:
    """Item vectors that are close when the same people like the items, however popular they are.

    This is the space that `run` and `breadth` learn from `events`, with the same `seed`.
    """
    from recsys.candidates.taste import fit_taste
    from recsys.io.loading.events import load_history

    return fit_taste(load_history(events, EventOptions(**settings)), seed)


@takes(EventOptions)
def density_features(
    candidates: Any, embeddings: Any, *, history: Any, **settings: Any
) -> pl.DataFrame:
    """A row for each of the `candidates` with the learned gain's features, for your own ranker.

    `embeddings` are the item vectors, and `history` the users' events.
    """
    from recsys.rerank.gain.features import density_features

    return density_features(candidates, embeddings, history=history, **settings)


@takes(EmbedConfig)
def embed_file(items: Any, **settings: Any) -> int:
    """Write vectors of the `items`' text to `out`, with their encoder; return how many items."""
    from recsys.text.files import embed_file

    return embed_file(items, **settings)


@takes(BreadthOptions)
def breadth(events: Any, embeddings: Any = None, **settings: Any) -> ReportedBreadth:
    """How narrow or broad each user's interests are, with a summary, comparisons and charts.

    Without `embeddings`, it measures in the taste space of the `events`.
    """
    from recsys.report.analyses.breadth import breadth

    return breadth(events, embeddings, **settings)


@takes(BreadthOptions)
def interest_breadth(history: Any, embeddings: Any = None, **settings: Any) -> pl.DataFrame:
    """Only the table of `breadth`: a row for each user. High density means narrow interests."""
    from recsys.analytics.breadth.analysis import interest_breadth

    return interest_breadth(history, embeddings, **settings)


@takes(GroupOptions)
def group_density(table: Any, by: str | list[str], **settings: Any) -> GroupDensity:
    """The density of each group of a `table`'s vectors or texts."""
    from recsys.analytics.groups.analysis import group_density

    return group_density(table, by, **settings)


@takes(DiagnosisOptions)
def diagnose(embeddings: Any, **settings: Any) -> ReportedDiagnosis:
    """Check `embeddings` for hubs, collapse and duplicates, by each item's nearest neighbours."""
    from recsys.report.analyses.health import diagnose

    return diagnose(embeddings, **settings)


@takes(DriftOptions)
def drift(corpus: Any, **settings: Any) -> ReportedDrift:
    """Follow how the use of a `term` changes between the slices of a `corpus`."""
    from recsys.report.analyses.drift import drift

    return drift(corpus, **settings)


@takes(ConfidenceOptions)
def confidence(answers: Any, **settings: Any) -> Confidence:
    """Score a language model's `answers` by how well its other samples agree with them.

    `nli` may also be a function from a list of (premise, hypothesis) to a row for each pair:
    the probabilities of entailment, neutral and contradiction.
    """
    from recsys.analytics.confidence.analysis import confidence

    return confidence(answers, **settings)
