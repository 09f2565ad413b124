"""The greedy loop that the methods share."""
