"""The tuned re-ranker, and its stored form."""
