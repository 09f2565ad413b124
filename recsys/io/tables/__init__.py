"""Reading and writing tables: the one place where users' files and frames come in and go out."""
