"""Re-rankers: one greedy loop, and one small rule for each method."""
