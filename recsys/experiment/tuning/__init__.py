"""The search for the best setting."""
