"""The stages of a run, from the log to the result."""
