"""Re-rankers by name."""

from recsys.base.errors import InputError
from recsys.rerank.base import Reranker
from recsys.rerank.density import Density
from recsys.rerank.dpp import DPP
from recsys.rerank.mmr import MMR
from recsys.rerank.msd import MSD

METHODS: dict[str, type[Reranker]] = {
    method.__name__.lower(): method for method in (Density, MMR, MSD, DPP)
}


def find_method(name: str) -> type[Reranker]:
    if name.lower() not in METHODS:
        raise InputError(f"unknown method {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name.lower()]
