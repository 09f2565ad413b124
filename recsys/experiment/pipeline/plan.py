"""An experiment's settings, checked before any work is done."""

from dataclasses import dataclass
from typing import Self, get_args

from recsys.base.errors import InputError
from recsys.candidates.options import SourceName
from recsys.experiment.config import ExperimentOptions, SpaceOptions
from recsys.experiment.pipeline.content import with_catalogue
from recsys.experiment.tuning.goal import Goal
from recsys.experiment.tuning.search_space import SearchSpace
from recsys.metrics.registry import find_metric, missing_input
from recsys.metrics.segments import BUILT_IN_SEGMENTS, read_segments
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.methods.density import Density
from recsys.rerank.methods.registry import METHODS, find_method, method_name

# The rows of the table that are no method's.
_RESERVED = (
    "popular",
    "base",
    "rules",
    "gain",
    "tuned",
    "history",
    "frequent",
    *get_args(SourceName),
)
_GAPS = {"breadth_gap", "future_gap"}


@dataclass(frozen=True, eq=False)
class Plan:
    options: ExperimentOptions
    goal: Goal
    spaces: list[SearchSpace]
    rules: Rules | None

    @classmethod
    def of(cls, options: ExperimentOptions) -> Self:
        """Use the plan's `options` from here on: their items are read, and their category found."""
        rules = Rules.of(options)
        if isinstance(options, SpaceOptions):
            options = with_catalogue(options, rules.label_columns if rules else ())
            if rules:
                rules.check(options.items, options.k)
        goal = Goal.of(options)
        for metric in (*map(find_metric, options.metric), *goal.metrics):
            optional = {"category", "propensities", "value", "provider"} & set(metric.needs)
            if any(getattr(options, need) is None for need in optional):
                raise missing_input(metric)
        for by in options.by:
            if by not in BUILT_IN_SEGMENTS:
                read_segments(by, options.users, options)
        return cls(options, goal, _search_spaces(options, goal), rules)


def _search_spaces(options: ExperimentOptions, goal: Goal) -> list[SearchSpace]:
    possible = [method for method in METHODS.values() if options.category or not method().columns()]
    methods = list(dict.fromkeys(map(find_method, options.method))) or possible
    names = [method_name(method) for method in methods]
    if taken := [name for name in names if name in _RESERVED or names.count(name) > 1]:
        raise InputError(f"the name {taken[0]!r} is taken; give your re-ranker's class another")
    given = {name.lower(): fields for name, fields in options.search.items()}
    if unused := sorted(set(given) - set(names)):
        raise InputError(f"search.{unused[0]} is not one of the methods tried: {', '.join(names)}")
    spaces = []
    for name, method in zip(names, methods, strict=True):
        fields = given.get(name, {})
        idle = [] if goal.concerns_exposure else ["novelty", "exposure"]
        idle += [] if options.value else ["value"]
        if method is Density and not goal.named & _GAPS:
            # Aiming at each user's own breadth only costs variety, unless a gap is asked about.
            fields = {"match": 0} | fields
        if "category" in method.model_fields:
            if options.category is None:
                raise InputError(f"{name} needs --category, a column of --items")
            fields = fields | {"category": options.category}
        spaces.append(SearchSpace.of(method, fields).without(*set(idle) - set(fields)))
    return spaces
