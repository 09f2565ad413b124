"""Giving results their plots, which the layers that compute them know nothing of."""

from typing import TYPE_CHECKING, TypeVar

from recsys.report import charts

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Extended = TypeVar("Extended")


def extended(result: object, kind: type[Extended]) -> Extended:
    """The result, with all that it has cached, as a subclass that adds only methods."""
    same = object.__new__(kind)
    vars(same).update(vars(result))
    return same


def as_figures(figures: dict[str, charts.Figure]) -> dict[str, "Figure"]:
    from plotly.graph_objects import Figure

    return {name: Figure(figure) for name, figure in figures.items()}
