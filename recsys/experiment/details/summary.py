"""What `summary.json` holds."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

from recsys.base.plugins import plugin_file
from recsys.experiment.choosing.offers import gained_metric, offers
from recsys.experiment.choosing.record import Record
from recsys.experiment.choosing.verdict import judge
from recsys.experiment.config import ExperimentOptions
from recsys.experiment.details.business import business_facts
from recsys.experiment.details.checks import live_test, space_flaw
from recsys.experiment.details.story import STEPS
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.stage import Stage
from recsys.experiment.tuning.search import Tuning
from recsys.experiment.tuning.study import Trial
from recsys.io.versions import stamped
from recsys.metrics.evaluation import Evaluation
from recsys.metrics.paired import Comparison


def summary_of(
    tuning: Tuning,
    test: Stage,
    evaluation: Evaluation,
    plan: Plan,
    record: Record,
    facts: dict[str, Any],
) -> dict[str, Any]:
    goal, chosen = tuning.goal, record.chosen(tuning)
    tried = {method: record.shown(tuning, method) for method in tuning.spaces}
    steps = [name for name in STEPS if name in evaluation.values and (chosen or name != "tuned")]
    asked = {name.lower() for name in plan.options.floor}
    summary = stamped(
        "summary",
        **evaluation.to_dict(),
        chosen=chosen and trial_facts(tuning, chosen) | {"after_test": record.trial is not None},
        steps={later: _changes(evaluation, later, earlier) for earlier, later in pairwise(steps)},
        against_rules=_changes(evaluation, "tuned", "rules") if tuning.against == "rules" else None,
        settings={method: trial and trial.fields for method, trial in tried.items()},
        nearest={
            method: trial_facts(tuning, trial)
            for method, trial in tried.items()
            if trial and not goal.qualifies(trial.ratios)
        },
        offers={
            name: trial_facts(tuning, tuning.trials[at]) for name, at in offers(tuning).items()
        },
        goal={
            "maximize": goal.maximize,
            "gained": gained_metric(tuning),
            "floors": goal.floors,
            "own_floors": {name: at for name, at in goal.floors.items() if name.lower() in asked},
            "own_maximize": goal.maximize if plan.options.maximize else (),
            "aims": goal.aims,
            "against": tuning.against,
            "lower_is_better": [one.name for one in evaluation.metrics if one.lower_is_better],
        },
        gain="the score, as asked" if tuning.gain is None else tuning.gain.note,
        hypervolume={"axes": goal.axes, "all": tuning.hypervolume()}
        | {method: tuning.hypervolume(method) for method in tuning.spaces},
        trials=len(tuning.trials),
        pool_recall=test.ceiling,
        density=test.mean_densities(),
        plugins=_plugins(plan.options),
        rivals=list(test.rivals),
        category=test.reference.category,
        independent_variety=bool(
            plan.options.category
            or {"ild_text", "subtopic_recall"} & set(evaluation.values["base"])
            or getattr(plan.options, "text", ())
        ),
        own_embeddings=getattr(plan.options, "embeddings", None) is not None,
        space_flaw=space_flaw(test),
        live_test=live_test(evaluation, goal.floors.get("ndcg", 0)),
        **business_facts(test, evaluation, steps[-1], tuning.reranker(chosen) if chosen else None),
    )
    summary |= facts
    return summary | {"verdict": asdict(judge(summary))}


def trial_facts(tuning: Tuning, trial: Trial) -> dict[str, Any]:
    """A trial on validation. It `misses` the floors that it does not clear by the margin."""
    return {
        "trial": tuning.trials.index(trial),
        "method": trial.method,
        "fields": trial.fields,
        "validation": {name: asdict(found) for name, found in trial.ratios.items()},
        "misses": missed_floors(tuning, trial),
        "uncertified": tuning.goal.uncertified(trial.ratios),
    }


def missed_floors(tuning: Tuning, trial: Trial) -> dict[str, float]:
    """With the trial's ratio to the base for each."""
    shortfalls = tuning.goal.shortfalls(trial.ratios)
    return {name: trial.ratios[name].ratio for name, by in shortfalls.items() if by > 0}


def _plugins(options: ExperimentOptions) -> dict[str, list[str]]:
    """The files of the user's own code, named so that a command finds them from any folder."""
    given = {"method": options.method, "metric": [*options.metric, *options.maximize]}
    return {
        flag: [
            f"{file.resolve()}:{name.rpartition(':')[2]}"
            for name in names
            if isinstance(name, str) and (file := plugin_file(name))
        ]
        for flag, names in given.items()
    }


def _changes(evaluation: Evaluation, system: str, against: str) -> dict[str, Any]:
    ours, theirs = evaluation.values[system], evaluation.values[against]
    clusters = evaluation.reference.clusters
    return {name: asdict(Comparison.of(ours[name], theirs[name], clusters)) for name in ours}
