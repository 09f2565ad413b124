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
from recsys.metrics.registry import find_metric, find_metrics
from recsys.metrics.scoring import Metric
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.method import Method
from recsys.rerank.methods.cover import Cover

_FROM_NOTHING = 10.0
_LEAST_LISTS, _ONE_IN = 3_000, 5
# Cover compares every two candidates of a list.
_MOST_PAIRS = 200_000_000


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
    goal = plan.goal.for_stage(stage.reference, stage.facets)
    find_metrics(goal.metrics, stage.reference)
    plan = replace(plan, goal=goal, spaces=_worth_searching(plan, goal, stage))
    if plan.options.gain == "learned":
        stage = stage.learn_gain()
    against = "rules" if _rules_break_a_floor(stage, plan) else "base"
    base = _base_values(stage, goal, against)
    with open_record(study, name, goal, plan.spaces) as record:
        trials = record.trials()
        if len(trials) < trial_count(plan.spaces, plan.options.trials):
            _search(_for_trials(stage, plan, base), plan, against, _means(base), record, trials)
    spaces = {space.name: space for space in plan.spaces}
    return Tuning(goal, spaces, _means(base), trials, stage.gain, against)


def _worth_searching(plan: Plan, goal: Goal, stage: Stage) -> list[SearchSpace]:
    idle = [] if stage.reference.has("history") else ["novelty"]
    if "categories" not in goal.named or not _has_versatile_items(stage):
        idle.append("versatility")
    spaces = [space.without(*idle) for space in plan.spaces]
    if not plan.options.method and (stage.plain.candidates.lengths**2).sum() > _MOST_PAIRS:
        log.info("Cover is left out, as it is slow on so many candidates; --method cover tries it.")
        return [space for space in spaces if space.method is not Cover]
    return spaces


def _rules_break_a_floor(stage: Stage, plan: Plan) -> bool:
    """Rules are not the tuner's to trade. If they alone break a floor, it holds from there."""
    if not (plan.rules and plan.rules.binding):
        return False
    ruled = measure(TOP_K.apply(stage.batch), stage.reference, plan.goal.metrics)
    base = _base_values(stage, plan.goal, "base")
    return plan.goal.loses_accuracy(_ratios(plan.goal, ruled, base, stage.reference.clusters))


def _base_values(stage: Stage, goal: Goal, against: str) -> Values:
    slates = stage.base if against == "base" else TOP_K.apply(stage.plain)
    return stage.weighted(measure(slates, stage.reference, goal.metrics))


def _for_trials(stage: Stage, plan: Plan, base: Values) -> Stage:
    """A metric such as coverage changes with the number of lists, so a floor on it needs all."""
    asked = {*plan.options.floor, *plan.options.aim}
    if any(not np.ndim(base[find_metric(name, plan.goal.metrics).name]) for name in asked):
        return stage
    share = len(stage.reference.users) // _ONE_IN
    return stage.informative(max(_LEAST_LISTS, share, stage.plain.lists_for_prices))


def _has_versatile_items(stage: Stage) -> bool:
    catalogue = stage.batch.catalogue
    return bool(
        catalogue and catalogue.category and catalogue.labels(catalogue.category).longest > 1
    )


def _search(
    stage: Stage,
    plan: Plan,
    against: str,
    whole: dict[str, float],
    record: Record,
    trials: list[Trial],
) -> None:
    """Add to `trials`. Their means are scaled to all lists, on which the base has `whole`."""
    goal, options = plan.goal, plan.options
    base = _base_values(stage, goal, against)
    scales = {name: whole[name] / mean if mean else 1.0 for name, mean in _means(base).items()}
    share = -(-options.trials // len(plan.spaces))
    samplers = [Sampler(space, goal, share, options) for space in plan.spaces]
    order = turns(samplers, options.trials, stage.batch, evenly=options.explore == "pareto")
    count = trial_count(plan.spaces, options.trials)
    if trials:
        log.info("Resuming after %d finished trials.", len(trials))
    label = f"Tuning: {count} trials on {len(stage.reference.users):,} lists."
    with open_scorer(stage, goal.metrics, options.scheduler) as score:
        for number, sampler in zip(track(range(count), label), order, strict=True):
            fields = sampler.ask()
            if number == len(trials):
                values = stage.weighted(score(sampler.space.build(fields)))
                ratios = _ratios(goal, values, base, stage.reference.clusters)
                means = {name: mean * scales[name] for name, mean in _means(values).items()}
                trials.append(Trial(sampler.space.name, fields, means, ratios))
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
