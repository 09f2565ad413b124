"""Item vectors, from interactions or from text."""
