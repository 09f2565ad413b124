"""The density of any groups of vectors."""
