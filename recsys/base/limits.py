"""Sizes past which input is refused, set well above real use."""

from recsys.base.errors import InputError

MAX_K = 1_000
MAX_CANDIDATES = 20_000
MAX_DIMENSIONS = 8_192


def check_k(k: int) -> None:
    if not 1 <= k <= MAX_K or k != int(k):
        raise InputError(f"k must be a whole number from 1 to {MAX_K:,}, not {k!r}")


def check_candidates(most: int) -> None:
    if most > MAX_CANDIDATES:
        raise InputError(
            f"a user has {most:,} candidates; the limit is {MAX_CANDIDATES:,}. "
            "Keep each user's best-scored ones."
        )


def check_dimensions(dimensions: int) -> None:
    if not 1 <= dimensions <= MAX_DIMENSIONS:
        raise InputError(
            f"vectors must have from 1 to {MAX_DIMENSIONS:,} dimensions, not {dimensions:,}"
        )
