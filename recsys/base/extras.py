"""Importing what only some users install."""

import importlib
from typing import Any

from recsys.base.errors import InputError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"{purpose} needs an extra; in the checkout, pip install '.[{extra}]'"
        ) from None
