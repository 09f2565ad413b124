"""A search that gets near the best setting in a dozen trials, in the unit cube of the fields."""

from collections.abc import Iterator

from recsys.experiment.tuning.goal import Goal, Ratios

Point = dict[str, float]

_HALVINGS, _SWEEP = 4, 8
# The first steps. Diversity's range spans ten units of log-odds, so it needs a shorter one.
_STEP, _DIVERSITY_STEP = 0.16, 0.06
_STEP_SCALES = (1, 0.5, 0.25)


class LocalSearch:
    """Bisects `diversity` for the edge of the accuracy floors, then moves one field at a time.

    With `spread`, it only sweeps `diversity` evenly, as a start for a search of the whole front.
    """

    def __init__(self, start: Point, goal: Goal, trials: int, spread: bool) -> None:
        self.best, self.merit = start, (-1.0, 0.0)
        self._goal, self._too_far = goal, False
        self._tried: list[Point] = []
        self._borrowed: Point | None = None
        self._points = self._sweep(min(_SWEEP, -(-trials // 2))) if spread else self._search()

    def ask(self) -> Point | None:
        """None once there is nothing left to try."""
        point, self._borrowed = self._borrowed, None
        if point is not None and point not in self._tried:
            return point
        return next((point for point in self._points if point not in self._tried), None)

    def tell(self, point: Point, ratios: Ratios) -> None:
        self._tried.append(point)
        self._too_far = self._goal.loses_accuracy(ratios)
        if (merit := self._goal.merit(ratios)) > self.merit:
            self.best, self.merit = point, merit

    def borrow(self, other: Point) -> None:
        """Try another method's weights for the item terms, which mean the same in every method."""
        terms = {key: other[key] for key in self.best if key in other and key != "diversity"}
        if self._tried:
            self._borrowed = self.best | terms
        else:
            self.best = self.best | terms

    def _sweep(self, steps: int) -> Iterator[Point]:
        start = self.best
        for step in range(steps if "diversity" in start else 0):
            yield start | {"diversity": (step + 0.5) / steps}

    def _search(self) -> Iterator[Point]:
        start, low, high = self.best, 0.0, 1.0
        for _ in range(_HALVINGS if "diversity" in start else 0):
            middle = (low + high) / 2
            yield start | {"diversity": middle}
            low, high = (low, middle) if self._too_far else (middle, high)
        yield self.best
        signs = dict.fromkeys(sorted(start, key=lambda key: key == "diversity"), 1)
        for scale in _STEP_SCALES:
            origin = None
            while origin is not self.best:
                origin = self.best
                for key in signs:
                    yield from self._move(key, scale, signs)

    def _move(self, key: str, scale: float, signs: dict[str, int]) -> Iterator[Point]:
        """First in the direction that last helped."""
        step, before = scale * (_DIVERSITY_STEP if key == "diversity" else _STEP), self.best
        for sign in (signs[key], -signs[key]):
            yield before | {key: round(min(1.0, max(0.0, before[key] + sign * step)), 6)}
            if self.best is not before:
                signs[key] = sign
                return
