"""The candidate sources by name."""

from recsys.candidates.source import Source
from recsys.candidates.sources.als import ALSSource
from recsys.candidates.sources.ease import EASE
from recsys.candidates.sources.knn import ItemKNN
from recsys.candidates.sources.own import OwnItems
from recsys.candidates.sources.text import TextNeighbours
from recsys.candidates.sources.trending import Trending

# The quickest to tune come first: their results tell the slower searches when to give up.
_KINDS: tuple[type[Source], ...] = (OwnItems, Trending, ItemKNN, TextNeighbours, EASE, ALSSource)
SOURCES = {kind.name: kind for kind in _KINDS}
