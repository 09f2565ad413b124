"""A log of events: merging, splitting, counting and generating it."""
