"""A search that gets near the best setting in a dozen trials, in the unit cube of the fields."""

from collections.abc import Iterator

import numpy as np

from recsys.base.arrays import Doubles
from recsys.experiment.tuning.goal import Goal, Ratios
from recsys.metrics.paired import Ratio

Point = dict[str, float]

_HALVINGS, _SWEEP = 4, 8
# Distances are counted in these steps. Diversity's range spans ten units of log-odds.
_STEP, _DIVERSITY_STEP = 0.14, 0.05
_WIDEST, _NARROWEST, _SHRINK = 1.5, 0.2, 0.75
_GUESSES = 200


class LocalSearch:
    """Finds the edge of the accuracy floors, tries each field once, and then follows a model.

    The model is a quadratic in each field, for each metric, fitted to the trials near the best.
    It can trade one field for another along a floor, which moving one at a time cannot.
    With `spread`, there is only an even sweep of `diversity`, as a start for the whole front.
    """

    def __init__(self, start: Point, goal: Goal, trials: int, spread: bool) -> None:
        self.best, self.merit = start, (-1.0, 0.0)
        self._goal, self._too_far, self._placed = goal, False, False
        self._tried: list[Point] = []
        self._ratios: list[Ratios] = []
        self._points = self._sweep(min(_SWEEP, -(-trials // 2))) if spread else self._search()

    def start_at(self, point: Point) -> None:
        """A start that is near the best already, so that the edge need not be looked for."""
        self.best, self._placed = point, True

    def ask(self) -> Point | None:
        """None once there is nothing left to try."""
        return next((point for point in self._points if point not in self._tried), None)

    def tell(self, point: Point, ratios: Ratios) -> None:
        self._tried.append(point)
        self._ratios.append(ratios)
        self._too_far = self._goal.loses_accuracy(ratios)
        if (merit := self._goal.merit(ratios)) > self.merit:
            self.best, self.merit = point, merit

    def _sweep(self, steps: int) -> Iterator[Point]:
        start = self.best
        for step in range(steps if "diversity" in start else 0):
            yield start | {"diversity": (step + 0.5) / steps}

    def _search(self) -> Iterator[Point]:
        start, low, high = self.best, 0.0, 1.0
        if "diversity" not in start:
            yield start
        elif self._placed:
            yield start
            yield self._moved("diversity", -1 if self._too_far else 1)
            yield self._guess(_WIDEST)
        else:
            for _ in range(_HALVINGS):
                middle = (low + high) / 2
                yield start | {"diversity": middle}
                low, high = (low, middle) if self._too_far else (middle, high)
        for key in start:
            if key != "diversity":
                yield self._moved(key, 1 if self.best[key] < 0.5 else -1)
        radius = _WIDEST
        while start and radius > _NARROWEST:
            before = self.best
            yield self._guess(radius)
            radius = radius * _SHRINK if self.best is before else min(_WIDEST, radius / _SHRINK)

    def _moved(self, key: str, sign: int) -> Point:
        return self.best | {key: round(min(1.0, max(0.0, self.best[key] + sign * _step(key))), 6)}

    def _guess(self, radius: float) -> Point:
        """The model's best point within so many steps, in the fields that have been varied."""
        keys, steps = list(self.best), np.array([*map(_step, self.best)])
        centre = np.array([*self.best.values()])
        tried = (np.array([[point[key] for key in keys] for point in self._tried]) - centre) / steps
        moves = np.random.default_rng(len(tried)).uniform(-radius, radius, (_GUESSES, len(keys)))
        points = np.clip(centre + moves * tried.any(axis=0) * steps, 0, 1).round(6)
        moves = (points - centre) / steps
        known = self._ratios[self._tried.index(self.best)]
        observed = np.array([[ratios[name].ratio for name in known] for ratios in self._ratios])
        at_best = np.array([found.ratio for found in known.values()])
        expected = at_best + _terms(moves) @ _fitted(tried, observed - at_best)

        def merit(row: int) -> tuple[float, float]:
            pairs = zip(known.items(), expected[row].tolist(), strict=True)
            return self._goal.merit(
                {name: Ratio(ratio, near.error, near.users) for (name, near), ratio in pairs}
            )

        fresh = np.abs(moves[:, None] - tried).max(axis=2).min(axis=1) > radius / 5
        chosen = max(np.flatnonzero(fresh).tolist(), key=merit, default=0)
        return dict(zip(keys, points[chosen].tolist(), strict=True))


def _step(key: str) -> float:
    return _DIVERSITY_STEP if key == "diversity" else _STEP


def _terms(moves: Doubles) -> Doubles:
    return np.hstack([moves, moves**2 / 4])


def _fitted(moves: Doubles, changes: Doubles) -> Doubles:
    """Ridge regression in which far trials count less, and curvature needs more evidence."""
    terms = _terms(moves)
    weighted = terms.T / (1 + (moves**2).sum(axis=1)) ** 2
    ridge = np.diag(np.repeat([1e-4, 1e-2], moves.shape[1]))
    return np.linalg.solve(weighted @ terms + ridge, weighted @ changes)
