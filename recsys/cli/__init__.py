"""The slatewise command: argument parsing and printing."""
