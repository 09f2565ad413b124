"""A diversified list of similar items for every item."""
