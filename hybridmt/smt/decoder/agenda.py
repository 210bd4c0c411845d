"""The cells that wait for a place in a stack, in buckets by their distance from the best.

Search needs only a rough order, and a bucket takes and gives a cell in a few instructions, unlike a heap.
"""

from typing import NamedTuple

import numpy as np

from hybridmt.runtime.kernels import inlined, int64
from hybridmt.smt.decoder.graph import NONE

BUCKETS = 512


class Agenda(NamedTuple):
    heads: np.ndarray  # each bucket's newest cell
    links: np.ndarray  # each cell's next in its bucket


def new_agenda(cells: int) -> Agenda:
    return Agenda(np.empty(BUCKETS, dtype=np.int32), np.empty(cells, dtype=np.int32))


@inlined
def clear_agenda(agenda: Agenda) -> None:
    for bucket in range(BUCKETS):
        agenda.heads[bucket] = NONE


@inlined
def bucket_at(depth: float, current: int) -> int:
    """The bucket for a cell so many buckets below the best, but none before the one being emptied."""
    return int64(max(depth, current)) if depth < BUCKETS - 1 else BUCKETS - 1


@inlined
def put(agenda: Agenda, bucket: int, cell: int) -> None:
    agenda.links[cell] = agenda.heads[bucket]
    agenda.heads[bucket] = cell


@inlined
def take(agenda: Agenda, bucket: int) -> int:
    """A cell of this bucket, or NONE."""
    cell = agenda.heads[bucket]
    if cell != NONE:
        agenda.heads[bucket] = agenda.links[cell]
    return cell
