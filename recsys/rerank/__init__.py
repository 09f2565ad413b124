"""Re-rankers: one greedy loop, and one small objective for each method."""
