"""The candidate sources by name."""

from recsys.candidates.source import Source
from recsys.candidates.sources.als import ALSSource

# The quickest to tune come first: their results tell the slower searches when to give up.
_KINDS: tuple[type[Source], ...] = (ALSSource,)
SOURCES = {kind.name: kind for kind in _KINDS}
