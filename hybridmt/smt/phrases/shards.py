"""An aligned corpus in shards, of which only those in use are in memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hybridmt.align.links import unpack_link
from hybridmt.core.arrays import release
from hybridmt.core.stored_rows import block_ranges
from hybridmt.text.ragged import Ragged

_SHARD_TOKENS = 1 << 15  # of the source side


class Shard(NamedTuple):
    source: Ragged
    target: Ragged
    links: Ragged
    first_source: int  # where it starts among the tokens of the whole corpus
    first_target: int

    def linked_tokens(self) -> list[np.ndarray]:
        """For each link, the index of its token among the shard's source tokens; then among the target's."""
        return [
            positions + np.repeat(side.offsets[:-1], self.links.lengths())
            for positions, side in zip(unpack_link(self.links.values), self[:2], strict=True)
        ]


def shards_of(source: Ragged, target: Ragged, links: Ragged) -> Iterator[Shard]:
    for rows in block_ranges(source.offsets, range(source.row_count), _SHARD_TOKENS):
        starts = int(source.offsets[rows.start]), int(target.offsets[rows.start])
        yield Shard(source.span(rows), target.span(rows), links.span(rows), *starts)
        release(source, target, links)
