"""Tuning and re-ranking another model's candidates."""
