"""The health of an embedding space."""
