"""Lexicalised reordering (msd-bidirectional-fe): how each phrase pair likes to join its neighbours."""

from hybridmt.runtime.kernels import inlined
from hybridmt.smt.features.coverage import is_open
from hybridmt.smt.phrases.table import DISCONTINUOUS, MONOTONE, SWAP

NO_SWAP = -1


@inlined
def swap_end(gap: int, window: int, start: int) -> int:
    """Where the next phrase would have to end to swap with one from `start`.

    It is NO_SWAP where none can, so that more hypotheses have equal states.
    """
    return start if is_open(gap, window, start - 1) else NO_SWAP


@inlined
def orientation(previous_end: int, previous_swap_end: int, start: int, end: int) -> int:
    if start == previous_end:
        return MONOTONE
    return SWAP if end == previous_swap_end else DISCONTINUOUS
