"""The report of a run or a tuning: its verdict, page and terminal output."""
