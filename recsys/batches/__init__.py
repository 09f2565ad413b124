"""Batches of lists, of data in memory or on disk, and running a task on them all."""
