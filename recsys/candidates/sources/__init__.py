"""The candidate sources, one to a file."""
