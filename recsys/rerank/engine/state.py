"""What the greedy loop is given, and what it keeps while it fills one slate."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Floats, Indices, Mask, Offsets

# Unsigned, because numba checks every signed index for wrapping around.
Unsigned = NDArray[np.uint32]
Bytes = NDArray[np.uint8]
FloatMatrix = Annotated[Floats, "matrix"]
DoubleMatrix = Annotated[Doubles, "matrix"]
IndexMatrix = Annotated[Indices, "matrix"]
ByteMatrix = Annotated[Bytes, "matrix"]
SignedByteMatrix = Annotated[NDArray[np.int8], "matrix"]

SCALES = ("range", "zscore", "raw")
OPEN, WAITING, TAKEN, CAPPED = range(4)
"""A candidate's status. It waits while the places left are needed for a minimum."""
CAP, AIM, APART = range(3)
"""A group's limits: the most items, the most that spacing leaves room for, and their distance."""
LEAST, WITHIN = range(2)
"""A minimum's limits: how many items, within how many ranks."""
SWAP_TERMS = 9
ROW_ERROR, SUM_ERROR, PAIR_ERROR = range(3)
"""How far off a coarse row is, and the picks' coarse sum, and a cosine of two coarse rows."""
SWEPT_NUMBERS = 40_000
"""A pool of up to this many numbers stays in the cache from one sweep to the next."""


class Limits(NamedTuple):
    """All constraints, as limits on groups of items."""

    group_offsets: Offsets  # Each item's capped or spaced groups.
    groups: Indices
    of_groups: IndexMatrix  # (groups, 3)
    group_bits: Unsigned  # For each item, bit (group mod 32) of its groups: a Bloom filter.
    widest_spacing: int
    counts_for: Unsigned  # For each item, a bit for each minimum that it counts for.
    minimums: IndexMatrix  # (minimums, 2)


NO_LIMITS = Limits(
    group_offsets=np.empty(0, np.int64),
    groups=np.empty(0, np.int32),
    of_groups=np.empty((0, 3), np.int32),
    group_bits=np.empty(0, np.uint32),
    widest_spacing=1,
    counts_for=np.empty(0, np.uint32),
    minimums=np.empty((0, 2), np.int32),
)


class Scratch(NamedTuple):
    """The width of `Pool.scratch`: so many columns, and more for each pick and candidate."""

    fixed: int = 0
    per_pick: int = 0
    per_candidate: int = 0


class Tables(NamedTuple):
    """What is the same for all lists: the method's setting, and tables with a row for each item."""

    rows: Indices  # Each item's row in `vectors`, or -1.
    vectors: FloatMatrix
    extra: Doubles  # What an item adds at any rank; may be empty.
    extra_per_hit: Doubles  # The same, times the chance of a hit; may be empty.
    limits: Limits
    scale: int  # An index into SCALES.
    discount: Doubles  # The worth of gain at each of the k ranks.
    averaged: bool  # Whether the objective is a mean over the slate, and not a sum.
    scratch: Scratch


class Hooks(NamedTuple):
    """Pointers to kernels, and then which of them may be called."""

    advance: Any  # This and the next four are the method's: see `Objective`.
    refresh: Any
    sweep: Any
    improve: Any
    estimate: Any
    note: Any  # These two are in screening.py.
    shortlist: Any
    open_slate: Any  # These five are in limits.py.
    count_in: Any
    count_out: Any
    exchange: Any
    keep_room: Any
    arrange: Any
    sweeps: bool
    improves: bool
    screened: bool
    limited: bool  # Whether there are caps, spacing or minimums.
    arranged: bool  # Whether there are spacing or minimums.


class Lists(NamedTuple):
    """Lists of candidates. `diversity` and `params` have a row for each list, or one for all."""

    offsets: Offsets
    items: Indices
    gains: Floats
    diversity: Doubles
    params: FloatMatrix
    chances: Floats = np.empty(0, np.float32)  # Of a hit; without them the scaled gain stands in.
    pins: IndexMatrix = np.empty((0, 0), np.int32)  # (lists, k): the item at each rank, or -1.
    shown_offsets: Offsets = np.empty(0, np.int64)  # Each list's items on earlier pages.
    shown: Indices = np.empty(0, np.int32)


class Coarse(NamedTuple):
    """A large pool at one byte a number, and what that says of each candidate and the picks."""

    copies: ByteMatrix  # A row for each candidate.
    units: Floats  # What one level of a row is worth.
    query: SignedByteMatrix  # One row: the latest pick.
    carried: FloatMatrix  # One row: what rounding has left out of the picks' sum.
    links: Floats  # About the summed cosine to the picks, until one is swapped out.
    cosines: ByteMatrix  # About each candidate's cosine to a pick, a row for each.
    places: Unsigned  # For a candidate that is a pick, its row of `cosines`.
    nearest: Bytes  # The highest of those, for a method that swaps.
    errors: Doubles  # Bounds, by ROW_ERROR, SUM_ERROR and PAIR_ERROR; negative until it is made.


class Pool(NamedTuple):
    """One list's candidates as a method sees them: by falling gain, then any earlier pages.

    A method never meets a candidate without a vector: `step` counts the picks that have one.
    """

    vectors: FloatMatrix  # The whole catalogue's.
    rows: Unsigned  # Each candidate's row in `vectors`.
    picked: Unsigned  # The candidates picked so far.
    queue: Unsigned  # The candidates whose bonus is wanted now, and room for three more.
    bonus: Floats  # The diversity that each candidate adds; at first 0, or NaN if no vector.
    updated: Unsigned  # The step at which each bonus was last right.
    slack: Floats  # By step: how far a bonus from that step may have risen since; starts at 0.
    params: Floats  # The method's numbers for this list.
    estimate: Floats  # Each bonus roughly, while screening; otherwise for the method.
    columns: Unsigned  # For the method: one for each dimension, and one more.
    sums: FloatMatrix  # For the method: (steps + 1, dimensions).
    scratch: FloatMatrix  # For the method: (candidates + 1, the width that it asked for).
    coarse: Coarse  # Empty unless the pool may be screened.


class SlateState(NamedTuple):
    """The loop's own view of the same candidates, and of the slate so far."""

    items: Indices
    source: Offsets  # The entry that each candidate came from.
    gain: Doubles
    extra: Doubles  # The item terms, which do not depend on the rank.
    open_extra: Doubles  # `extra` while the method may be asked about the candidate, else -inf.
    status: Bytes
    no_vector: Mask
    group_bits: Unsigned  # This and the next are the item's, from the limits.
    counts_for: Unsigned
    picks: Unsigned  # Earlier pages, then pins, then the free picks.
    weight: Doubles  # What a unit of gain is worth to each pick.
    ranked: Offsets  # The candidate at each rank, or -1.
    swap_terms: DoubleMatrix  # For a method that improves its slate by swaps: a row for each pick.
    held: Indices  # How many items of each group the slate has.
    needed: Indices  # How many more items each minimum needs.
    free_ranks: Indices  # The ranks that hold no pin.
    order: Offsets  # Scratch, like the next two.
    cursors: Indices
    wanted: Indices
    limits: Limits


# Hooks get pointers, and find the state at `[0]`: copying it would cost more than most hooks do.
PoolPointer = Sequence[Pool]
SlatePointer = Sequence[SlateState]
