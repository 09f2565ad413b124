"""Searching for the best setting of each method, on one stage's users."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, Indices
from recsys.base.progress import log, track
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.stage import TOP_K, Stage
from recsys.experiment.tuning.goal import Goal, Ratios
from recsys.experiment.tuning.scorer import open_scorer
from recsys.experiment.tuning.search_space import SearchSpace
from recsys.experiment.tuning.study import Record, Sampler, Trial, open_record
from recsys.experiment.tuning.turns import trial_count, turns
from recsys.metrics.evaluation import Values, average, measure
from recsys.metrics.paired import Ratio
from recsys.metrics.registry import find_metrics
from recsys.metrics.scoring import Metric
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.method import Method

_FROM_NOTHING = 10.0


@dataclass(frozen=True, eq=False)
class Tuning:
    goal: Goal
    spaces: dict[str, SearchSpace]
    base: dict[str, float]
    trials: list[Trial]
    gain: LearnedGain | None
    against: str
    """The system that ratios and floors refer to: `base`, or `rules`."""

    def best(self, method: str | None = None) -> Trial | None:
        """The best trial that qualifies, of one method or of all; the earliest wins a tie."""
        found = self.nearest(method)
        return found if found and self.goal.qualifies(found.ratios) else None

    def nearest(self, method: str | None = None) -> Trial | None:
        """The best trial or, if none qualifies, the one that misses the floors by the least."""
        trials = (trial for trial in self.trials if method in (None, trial.method))
        return max(trials, key=lambda trial: self.goal.merit(trial.ratios), default=None)

    def reranker(self, trial: Trial) -> Method:
        return self.spaces[trial.method].build(trial.fields)

    @cached_property
    def ratios(self) -> Doubles:
        """(trials, metrics), relative to the base and turned so that more is better."""
        return np.array([[found.ratio for found in trial.ratios.values()] for trial in self.trials])

    def hypervolume(self, method: str | None = None) -> float:
        """The volume under the front of ratios on the goal's axes; the base alone has 1."""
        import moocore

        axes = self.goal.axes
        trials = (trial for trial in self.trials if method in (None, trial.method))
        points = [
            [1.0] * len(axes),
            *([trial.ratios[name].ratio for name in axes] for trial in trials),
        ]
        return float(moocore.hypervolume(np.array(points), ref=[0] * len(axes), maximise=True))

    def to_frame(self) -> pl.DataFrame:
        """A row for each trial; `pareto` marks those that no other beats on every metric."""
        import moocore

        front = moocore.is_nondominated(self.ratios, maximise=True)
        rows = [
            {"method": trial.method, **trial.means}
            | {
                "score": self.goal.score(trial.ratios),
                "qualifies": self.goal.qualifies(trial.ratios),
            }
            | {"pareto": bool(on_front), "fields": _spell(trial.fields)}
            for trial, on_front in zip(self.trials, front, strict=True)
        ]
        return pl.DataFrame(rows).with_row_index("trial")


def tune_on(stage: Stage, plan: Plan, study: Path | None = None, name: str = "slatewise") -> Tuning:
    """Trials already in the study of this name are replayed to the samplers, not run again."""
    goal, spaces, options = (
        plan.goal.for_stage(stage.reference, stage.facets),
        plan.spaces,
        plan.options,
    )
    find_metrics(goal.metrics, stage.reference)
    if not stage.reference.has("history"):
        spaces = [space.without("novelty") for space in spaces]
    if "categories" not in goal.named or not _has_versatile_items(stage):
        spaces = [space.without("versatility") for space in spaces]
    if options.gain == "learned":
        stage = stage.learn_gain()
    base = measure(stage.base, stage.reference, goal.metrics)
    against = "base"
    if plan.rules and plan.rules.binding:
        # Rules are not the tuner's to trade. If they alone break a floor, it holds from there.
        ruled = measure(TOP_K.apply(stage.batch), stage.reference, goal.metrics)
        if goal.loses_accuracy(_ratios(goal, ruled, base, stage.reference.clusters)):
            against, base = (
                "rules",
                measure(TOP_K.apply(stage.plain), stage.reference, goal.metrics),
            )
    with open_record(study, name, goal, spaces) as record:
        trials = record.trials()
        if len(trials) < trial_count(spaces, options.trials):
            _search(stage, replace(plan, goal=goal, spaces=spaces), base, record, trials)
    return Tuning(
        goal, {space.name: space for space in spaces}, _means(base), trials, stage.gain, against
    )


def _has_versatile_items(stage: Stage) -> bool:
    catalogue = stage.batch.catalogue
    return bool(
        catalogue and catalogue.category and catalogue.labels(catalogue.category).longest > 1
    )


def _search(stage: Stage, plan: Plan, base: Values, record: Record, trials: list[Trial]) -> None:
    """Add to `trials`."""
    goal, options = plan.goal, plan.options
    share = -(-options.trials // len(plan.spaces))
    samplers = [Sampler(space, goal, share, options) for space in plan.spaces]
    order = turns(samplers, options.trials, stage.batch, evenly=options.explore == "pareto")
    count = trial_count(plan.spaces, options.trials)
    if trials:
        log.info("Resuming after %d finished trials.", len(trials))
    label = f"Tuning: {count} trials on {len(stage.reference.users):,} users."
    with open_scorer(stage, goal.metrics, options.scheduler) as score:
        for number, sampler in zip(track(range(count), label), order, strict=True):
            fields = sampler.ask()
            if number == len(trials):
                values = score(sampler.space.build(fields))
                ratios = _ratios(goal, values, base, stage.reference.clusters)
                trials.append(Trial(sampler.space.name, fields, _means(values), ratios))
                record.add(trials[number])
            sampler.tell(trials[number].ratios)


def _ratios(goal: Goal, values: Values, base: Values, clusters: Indices | None) -> Ratios:
    return {metric.name: _ratio(metric, values, base, clusters) for metric in goal.metrics}


def _ratio(metric: Metric, values: Values, base: Values, clusters: Indices | None) -> Ratio:
    """More is better. Where the ratio is undefined, as with a base of 0, only its side counts."""
    pair = (values[metric.name], base[metric.name])
    better, worse = pair[::-1] if metric.lower_is_better else pair
    found = Ratio.of(better, worse, clusters)
    if np.isnan(found.ratio):
        change = np.nan_to_num(np.sign(average(better) - average(worse)))
        return Ratio(float(_FROM_NOTHING**change), 0.0, found.users)
    return Ratio(found.ratio, float(np.nan_to_num(found.error)), found.users)


def _means(values: Values) -> dict[str, float]:
    """An undefined mean is 0 here, because Optuna fails a trial with a NaN."""
    return {name: float(np.nan_to_num(average(of_users))) for name, of_users in values.items()}


def _spell(fields: dict[str, float]) -> str:
    return ", ".join(f"{key}={value:g}" for key, value in fields.items())
