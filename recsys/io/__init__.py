"""Users' files and frames coming in, and results going out."""
