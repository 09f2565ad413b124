"""The studies behind every published figure. Run one as `python -m evaluation.NAME`."""
