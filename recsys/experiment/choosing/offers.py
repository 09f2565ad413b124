"""Three settings along the trade-off, ready to be chosen by name."""

from recsys.experiment.tuning.search import Tuning

_CAREFUL, _BOLD = 0.5, 2.0


def offers(tuning: Tuning) -> dict[str, int]:
    """The trials that are careful, balanced and bold, on validation; fewer if there are no others.

    Balanced is the tuner's choice. Careful is the most accurate trial with half of its gain or
    more, and bold the most accurate with twice its gain, or else the one that gains most.
    """
    trials, gained, nearest = tuning.trials, gained_metric(tuning), tuning.nearest()
    assert nearest is not None
    middle = trials.index(nearest)
    accuracy = [trial.ratios["ndcg"].ratio for trial in trials]
    gains = [trial.ratios[gained].ratio - 1 for trial in trials]
    usual = max(gains[middle], 0)
    most = min(_BOLD * usual or max(gains), max(gains))
    careful = [
        at
        for at, gain in enumerate(gains)
        if _CAREFUL * usual <= gain < usual and accuracy[at] > accuracy[middle]
    ]
    allowed = [at for at in careful if tuning.goal.qualifies(trials[at].ratios)]
    among = {
        "careful": allowed or careful,
        "balanced": [middle],
        "bold": [at for at, gain in enumerate(gains) if gain >= most and gain > usual],
    }
    return {name: max(some, key=accuracy.__getitem__) for name, some in among.items() if some}


def gained_metric(tuning: Tuning) -> str:
    """What accuracy is traded for."""
    wanted = [name for name in tuning.goal.maximize if name not in ("ndcg", "recall")]
    return "ild" if "ild" in wanted or not wanted else wanted[0]
