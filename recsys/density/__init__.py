"""Semantic density: the mean cosine over all pairs in a group of vectors."""
