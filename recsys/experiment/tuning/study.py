"""Optuna: samplers that propose settings, and the stored study. It enters only here."""

import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

import optuna
from optuna.distributions import FloatDistribution
from optuna.exceptions import ExperimentalWarning
from optuna.study import StudyDirection
from sqlalchemy import URL
from sqlalchemy.exc import OperationalError

from recsys.experiment.config import TuningOptions
from recsys.experiment.tuning.goal import Goal, Ratios
from recsys.experiment.tuning.local_search import LocalSearch
from recsys.experiment.tuning.search_space import SearchSpace
from recsys.metrics.paired import Ratio


@dataclass(frozen=True)
class Trial:
    method: str
    fields: dict[str, float]
    means: dict[str, float]
    ratios: Ratios


class Sampler:
    """Proposes one method's settings. The same seed and answers give the same proposals.

    TPE needs dozens of trials to find its way, and most random points break the floors. So a
    local search goes first, and TPE takes over from its trials once it has settled.
    """

    def __init__(self, space: SearchSpace, goal: Goal, trials: int, options: TuningOptions) -> None:
        self.space, self._goal, self._pareto = space, goal, options.explore == "pareto"
        self.local = LocalSearch(space.default_point(), goal, trials, spread=self._pareto)
        sampler = optuna.samplers.TPESampler(
            seed=options.seed, n_startup_trials=4, multivariate=True
        )
        directions = [StudyDirection.MAXIMIZE] * (len(goal.axes) if self._pareto else 1)
        self._study = optuna.create_study(directions=directions, sampler=sampler)

    def ask(self) -> dict[str, float]:
        if (point := self.local.ask()) is not None:
            self._study.enqueue_trial(point)
        self._asked = self._study.ask(dict.fromkeys(self.space.ranges, FloatDistribution(0, 1)))
        return self.space.fields_at(self._asked.params)

    def tell(self, ratios: Ratios) -> None:
        goal = self._goal
        self.local.tell(self._asked.params, ratios)
        for name, shortfall in goal.shortfalls(ratios).items():
            self._asked.set_constraint(name, shortfall)
        front = [ratios[name].ratio for name in goal.axes]
        self._study.tell(
            self._asked, front if self._pareto else goal.score(ratios) * goal.reach(ratios)
        )


class Record:
    """All methods' trials as one multi-objective study.

    A trial is stored in one transaction when it has finished, so a kill leaves none half done.
    """

    def __init__(self, study: optuna.Study, goal: Goal, spaces: list[SearchSpace]) -> None:
        self._study, self._goal = study, goal
        self._spaces = {space.name: space for space in spaces}

    def trials(self) -> list[Trial]:
        stored = (trial.user_attrs["trial"] for trial in self._study.trials)
        return [
            Trial(method, fields, means, {name: Ratio(*ratio) for name, ratio in ratios.items()})
            for method, fields, means, ratios in stored
        ]

    def add(self, trial: Trial) -> None:
        ranges = self._spaces[trial.method].ranges
        params = {f"{trial.method}.{key}": value for key, value in trial.fields.items()}
        distributions: dict[str, optuna.distributions.BaseDistribution] = {
            f"{trial.method}.{key}": FloatDistribution(span.low, span.high)
            for key, span in ranges.items()
        }
        distributions["method"] = optuna.distributions.CategoricalDistribution(list(self._spaces))
        finished = optuna.trial.create_trial(
            params={"method": trial.method, **params},
            distributions=distributions,
            values=[trial.means[metric.name] for metric in self._goal.metrics],
            user_attrs={"trial": astuple(trial), "qualifies": self._goal.qualifies(trial.ratios)},
        )
        self._study.add_trial(finished)


@contextmanager
def open_record(
    path: Path | None, name: str, goal: Goal, spaces: list[SearchSpace]
) -> Iterator[Record]:
    """The study of this name in the SQLite file, or in memory. Any other study there is dropped."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage = None
    try:
        if path is not None:
            _drop_if_damaged(path)
            url = URL.create("sqlite", database=str(path)).render_as_string()
            storage = optuna.storages.RDBStorage(url, skip_compatibility_check=not path.exists())
            for other in set(optuna.get_all_study_names(storage)) - {name}:
                optuna.delete_study(study_name=other, storage=storage)
        directions = [
            StudyDirection.MINIMIZE if metric.lower_is_better else StudyDirection.MAXIMIZE
            for metric in goal.metrics
        ]
        study = optuna.create_study(
            storage=storage, study_name=name, directions=directions, load_if_exists=True
        )
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            study.set_metric_names([metric.name for metric in goal.metrics])
        yield Record(study, goal, spaces)
    except (OperationalError, optuna.exceptions.StorageInternalError) as error:
        raise OSError(f"{path} cannot be written; is the disk full?") from error
    finally:
        optuna.logging.set_verbosity(verbosity)
        if storage is not None:
            storage.engine.dispose()


def _drop_if_damaged(path: Path) -> None:
    """Its trials are then run again."""
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(path)) as database:
            sound = database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    except sqlite3.DatabaseError:
        sound = False
    if not sound:
        path.unlink()
