"""Whole experiments: candidates, tuning, scoring and the run folder."""
