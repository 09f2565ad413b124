"""Scoring files and frames of any size."""
