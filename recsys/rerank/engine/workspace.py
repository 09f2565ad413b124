"""The working arrays of the greedy loop, for a block of lists."""

import numpy as np

from recsys.base.arrays import Offsets
from recsys.base.kernels.arena import cut
from recsys.base.kernels.dots import BYTE_LANES
from recsys.base.kernels.jit import inner_kernel
from recsys.rerank.engine.state import SWAP_TERMS, Coarse, Pool, SlateState, Tables


@inner_kernel
def workspace(
    arena: Offsets, tables: Tables, longest: int, shown: int, params: int, screened: bool
) -> tuple[Pool, SlateState]:
    """For lists of up to `longest` candidates, after up to `shown` items on earlier pages."""
    k, dimensions, minimums = len(tables.discount), tables.vectors.shape[1], tables.limits.minimums
    n, steps, scratch = longest + shown, k + shown, tables.scratch
    padded = (n + 15) & -16
    width = scratch.fixed + scratch.per_pick * steps + scratch.per_candidate * padded
    copied, bytes_wide = padded if screened else 0, (dimensions + BYTE_LANES - 1) & -BYTE_LANES
    coarse = Coarse(
        copies=cut(arena, (copied, bytes_wide), np.uint8),
        units=cut(arena, copied, np.float32),
        query=cut(arena, (1, bytes_wide), np.int8),
        carried=cut(arena, (1, dimensions), np.float32),
        links=cut(arena, copied, np.float32),
        cosines=cut(arena, (steps, copied), np.uint8),
        places=cut(arena, copied, np.uint32),
        nearest=cut(arena, copied, np.uint8),
        errors=cut(arena, 3, np.float64),
    )
    pool = Pool(
        vectors=tables.vectors,
        rows=cut(arena, n, np.uint32),
        picked=cut(arena, steps, np.uint32),
        queue=cut(arena, padded + 3, np.uint32),
        bonus=cut(arena, n, np.float32),
        updated=cut(arena, n, np.uint32),
        slack=cut(arena, steps + 1, np.float32),
        params=cut(arena, params, np.float32),
        estimate=cut(arena, padded, np.float32),
        columns=cut(arena, dimensions + 1, np.uint32),
        sums=cut(arena, (steps + 1, dimensions), np.float32),
        scratch=cut(arena, (n + 1, width), np.float32),
        coarse=coarse,
    )
    slate = SlateState(
        items=cut(arena, n, np.int32),
        source=cut(arena, n, np.int64),
        gain=cut(arena, n, np.float64),
        extra=cut(arena, n, np.float64),
        open_extra=cut(arena, n, np.float64),
        status=cut(arena, n, np.uint8),
        no_vector=cut(arena, n, np.bool_),
        group_bits=cut(arena, n, np.uint32),
        counts_for=cut(arena, n, np.uint32),
        picks=cut(arena, steps, np.uint32),
        weight=cut(arena, steps, np.float64),
        ranked=cut(arena, k, np.int64),
        swap_terms=cut(arena, (steps, SWAP_TERMS), np.float64),
        held=cut(arena, len(tables.limits.of_groups), np.int32),
        needed=cut(arena, len(minimums), np.int32),
        free_ranks=cut(arena, k, np.int32),
        order=cut(arena, n, np.int64),
        cursors=cut(arena, k, np.int32),
        wanted=cut(arena, len(minimums), np.int32),
        limits=tables.limits,
    )
    return pool, slate
