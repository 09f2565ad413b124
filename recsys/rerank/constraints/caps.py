"""Kernels that keep a slate within its caps on categories and brands."""

from typing import Any

from recsys.base.jit import inner_kernel
from recsys.rerank.engine.objective import SlateState


@inner_kernel
def fits(board: SlateState, candidate: Any) -> bool:
    """Whether every capped group of the candidate has room for one more."""
    if len(board.room):
        item = board.items[candidate]
        for entry in range(board.group_offsets[item], board.group_offsets[item + 1]):
            if board.room[board.groups[entry]] <= 0:
                return False
    return True


@inner_kernel
def occupy(board: SlateState, candidate: Any, places: int) -> None:
    """Take a place in each group of the candidate, or with -1 give it back."""
    if len(board.room):
        item = board.items[candidate]
        for entry in range(board.group_offsets[item], board.group_offsets[item + 1]):
            board.room[board.groups[entry]] -= places
