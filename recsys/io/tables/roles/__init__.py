"""Giving columns their roles: by header first, then by what the other columns hold.

Two rules decide. A guess must fit the column's values. A column that could change the result is
used or asked about.
"""
