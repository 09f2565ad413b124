"""Accuracy, diversity and exposure of slates, and comparisons between systems."""
