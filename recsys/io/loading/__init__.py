"""From tables to events, lists and catalogues."""
