"""Diversify recommendations by semantic density, and measure what it gained and cost."""

import os

import lazy_loader

__version__ = "0.2.0"
# A forked child has another, and there polars' threads are gone.
_PROCESS = os.getpid()

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
