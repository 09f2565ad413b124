"""The data behind the report."""
