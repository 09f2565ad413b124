"""Three settings along the trade-off, ready to be chosen by name."""

import math

from recsys.experiment.tuning.search import Tuning

# As multiples of the balanced trial's gain.
_CAREFUL, _BOLD = (1 / 3, 3 / 4), 2.0


def offers(tuning: Tuning) -> dict[str, int]:
    """The trials that are careful, balanced and bold, on validation; fewer if there are no others.

    Balanced is the tuner's choice. Careful is the most accurate trial with about half of its gain.
    Bold is the most accurate with twice its gain or, if that is less, with half of the way to the
    most that any gained. Each keeps the floors if some such trial does.
    """
    trials, gained, nearest = tuning.trials, gained_metric(tuning), tuning.nearest()
    assert nearest is not None
    middle = trials.index(nearest)
    accuracy = [trial.ratios["ndcg"].ratio for trial in trials]
    gains = [trial.ratios[gained].ratio - 1 for trial in trials]
    usual = max(gains[middle], 0)
    far = min(_BOLD * usual or math.inf, (usual + max(gains)) / 2)
    milder = [
        at for at, gain in enumerate(gains) if 0 < gain < usual and accuracy[at] > accuracy[middle]
    ]
    least, most = (share * usual for share in _CAREFUL)
    among = {
        "careful": [at for at in milder if least <= gains[at] <= most] or milder,
        "balanced": [middle],
        "bold": [at for at, gain in enumerate(gains) if gain >= far and gain > usual],
    }

    def merit(at: int) -> tuple[bool, float]:
        return tuning.goal.qualifies(trials[at].ratios), accuracy[at]

    return {name: max(some, key=merit) for name, some in among.items() if some}


def gained_metric(tuning: Tuning) -> str:
    """What accuracy is traded for."""
    wanted = [name for name in tuning.goal.maximize if name not in ("ndcg", "recall")]
    return "ild" if "ild" in wanted or not wanted else wanted[0]
