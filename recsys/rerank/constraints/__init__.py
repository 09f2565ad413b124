"""Business rules that a slate must meet."""
