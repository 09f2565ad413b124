"""Keeping spreadsheets from running text as a formula, in a way that reading undoes."""

import polars as pl

# Text that already starts with apostrophes gets one more, so that taking one off is always right.
_FORMULA = r"'*[=+\-@\t\r]"


def guard(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that starts like a formula. A negative integer does not."""
    risky = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(r"^-[0-9]+$")
    return pl.when(risky).then("'" + text).otherwise(text).name.keep()


def unguard(text: pl.Series) -> pl.Series:
    """Undo `guard`."""
    return text.str.replace(f"^'({_FORMULA})", "${1}") if text.str.starts_with("'").any() else text
