"""Results, formatted for people. Nothing is computed here."""
