"""Keeping spreadsheets from running text as a formula, in a way that reading undoes."""

import polars as pl

# Text that merely looks guarded is guarded again, so that undoing one guard is always right.
_FORMULA = r"'*[=+\-@]"
_PADDED = r"'*\s.*|.*\s'*"


def guard(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that starts like a formula, but not a negative integer.

    Text with space at either end goes between two, which also saves it from being trimmed.
    """
    formula = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(r"^-[0-9]+$")
    return (
        pl.when(text.str.contains(f"(?s)^({_PADDED})$"))
        .then("'" + text + "'")
        .when(formula)
        .then("'" + text)
        .otherwise(text)
        .name.keep()
    )


def unguard(text: pl.Expr) -> pl.Expr:
    """Undo `guard`."""
    return text.str.replace(f"(?s)^'(?:({_PADDED})'|({_FORMULA}.*))$", "${1}${2}")
