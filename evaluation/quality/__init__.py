"""Studies of the quality of the results."""
