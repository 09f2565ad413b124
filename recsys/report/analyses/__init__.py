"""The analyses for the terminal, pages and notebooks."""
