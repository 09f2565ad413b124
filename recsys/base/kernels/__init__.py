"""Compiling hot loops, running them on all cores, and the row arithmetic that they share."""
