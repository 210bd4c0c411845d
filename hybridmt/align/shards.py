"""The corpus on disk, in shards that each number their own slots.

A shard meets few of all word pairs. With its own small table it works inside the processor's cache,
however large the corpus, and its counts are few enough to send. Of the whole corpus, only a weight and a
count for each word pair stay in memory.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hybridmt.align.agreement import Model, Shard
from hybridmt.align.slots import number_cells
from hybridmt.align.spool import Spool
from hybridmt.runtime.kernels import kernel
from hybridmt.runtime.memory import memory_room
from hybridmt.runtime.parallel import thread_map
from hybridmt.text.ragged import Ragged, offsets_of

_MERGED_AT_ONCE = 1 << 20
_MERGES = 128  # each reads a piece of every shard
_BYTES_PER_MERGED = 50  # with the results that wait their turn


class StoredShard(NamedTuple):
    """Places in the spool."""

    source: tuple[range, range]  # values and offsets
    target: tuple[range, range]
    slots: range  # by cell, the shard's own slot
    words: range  # as `Slots` has them
    first_slots: range  # of each of these words, and the end
    shared_slots: range  # by own slot, the corpus's; the target word until `share_slots` has run


def store_shard(spool: Spool, source: Ragged, target: Ragged) -> StoredShard:
    slots, words, partners = number_cells(source, target)
    texts = [(spool.append(text.values), spool.append(text.offsets)) for text in (source, target)]
    return StoredShard(
        texts[0], texts[1], *map(spool.append, (slots, words, partners.offsets, partners.values))
    )


def load_shard(spool: Spool, stored: StoredShard, model: Model) -> tuple[Shard, Model, np.ndarray]:
    """The shard, the model with the weights of its own slots, and those slots' numbers in the corpus."""
    source, target = (
        Ragged(spool.read(values), spool.read(offsets).astype(np.int64))
        for values, offsets in (stored.source, stored.target)
    )
    shared = spool.read(stored.shared_slots, np.uint32)
    weights = np.empty(len(shared), dtype=np.float32)
    _gather(model.weights, shared, weights)
    return Shard(source, target, spool.read(stored.slots, np.uint32)), model._replace(weights=weights), shared


@kernel
def _gather(values: np.ndarray, indices: np.ndarray, gathered: np.ndarray) -> None:
    for number in range(len(indices)):
        gathered[number] = values[indices[number]]


class _Merged(NamedTuple):
    """The corpus's slots for a run of source words, counted from the first of them."""

    size: int
    of_twins: np.ndarray
    of_own_slots: np.ndarray  # for all shards, one after the other
    places: list[range]  # where each shard's belong


def share_slots(
    spool: Spool, shards: Sequence[StoredShard], twins: np.ndarray, threads: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Give each word pair one slot for all shards, a run of source words at a time.

    After each run, yield how many slots there are, and the new ones that pair a word with `twins[word]`.
    """
    sizes = np.zeros(len(twins), dtype=np.int64)
    for shard in shards:
        sizes[spool.read(shard.words)] += np.diff(spool.read(shard.first_slots))
    fitting = memory_room() // (threads * _BYTES_PER_MERGED)
    runs = offsets_of(sizes)[:-1] // max(_MERGED_AT_ONCE, min(sizes.sum() // _MERGES, fitting))
    first_words = np.append(np.unique(runs, return_index=True)[1], len(twins))
    cuts = np.array([np.searchsorted(spool.read(shard.words), first_words) for shard in shards])
    count = 0
    for merged in thread_map(partial(_merge, spool, shards, twins), pairwise(cuts.T.tolist()), threads):
        yield count + merged.size, count + merged.of_twins
        pieces = np.split(merged.of_own_slots, offsets_of(list(map(len, merged.places)))[1:-1])
        for place, piece in zip(merged.places, pieces, strict=True):
            spool.write(place, piece + np.uint32(count))
        count += merged.size


def _merge(
    spool: Spool, shards: Sequence[StoredShard], twins: np.ndarray, cuts: tuple[list[int], list[int]]
) -> _Merged:
    """A word and its partners in one shard are like a sentence pair, whose cells are that shard's slots."""
    words, partners, places = [], [], []
    for shard, start, stop in zip(shards, *cuts, strict=True):
        offsets = spool.read(shard.first_slots[start : stop + 1]).astype(np.int64)
        places.append(shard.shared_slots[offsets[0] : offsets[-1]])
        words.append(spool.read(shard.words[start:stop]))
        partners.append(Ragged(spool.read(places[-1]), offsets - offsets[0]))
    target = Ragged.concatenate(partners)
    del partners
    slots = number_cells(Ragged(np.concatenate(words), np.arange(target.row_count + 1)), target)
    of_twins = np.flatnonzero(
        np.repeat(twins[slots.words], slots.partners.lengths()) == slots.partners.values
    )
    return _Merged(len(slots.partners.values), of_twins, slots.of_cells, places)
