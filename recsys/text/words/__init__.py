"""Word vectors and word frequencies."""
