"""Terms that add to an item's gain."""
