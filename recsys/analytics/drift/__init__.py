"""How the use of words changes."""
