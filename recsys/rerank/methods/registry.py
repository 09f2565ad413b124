"""Re-rankers by name."""

import inspect

from recsys.base.errors import InputError
from recsys.base.plugins import load_plugin, plugin_file
from recsys.rerank.method import Method
from recsys.rerank.methods.categories import Calibrated, XQuAD
from recsys.rerank.methods.cover import Cover
from recsys.rerank.methods.density import Density
from recsys.rerank.methods.dpp import DPP
from recsys.rerank.methods.mmr import MMR
from recsys.rerank.methods.msd import MSD
from recsys.rerank.methods.ssd import SSD

METHODS: dict[str, type[Method]] = {
    method.__name__.lower(): method
    for method in (Density, MMR, MSD, DPP, SSD, Cover, XQuAD, Calibrated)
}


def find_method(name: str | type[Method]) -> type[Method]:
    """A built-in name, `mine.py:Name`, or the class itself."""
    found: object = name
    if isinstance(name, str):
        found = load_plugin(name) if plugin_file(name) else METHODS.get(name.lower())
        if found is None:
            raise InputError(
                f"unknown method {name!r}; choose from {', '.join(METHODS)}, or mine.py:Name"
            )
    if isinstance(found, Method):
        raise InputError(
            f"give the class {type(found).__name__}, or its name, and not an instance; "
            "`search` fixes its fields"
        )
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise InputError(f"{name!r} is neither a method's name nor a subclass of recsys.Reranker")
    if inspect.isabstract(found):
        raise InputError(f"{found.__name__} must define order(self, vectors, gain, k)")
    return found


def method_name(method: type[Method]) -> str:
    return method.__name__.lower()
