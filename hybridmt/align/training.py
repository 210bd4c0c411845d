"""EM over stored shards, which run on any threads or machines."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from hybridmt.align import estimation
from hybridmt.align.agreement import Counts, Model, expected_counts, new_counts
from hybridmt.align.shards import StoredShard, load_shard
from hybridmt.align.spool import Spool
from hybridmt.runtime.kernels import kernel
from hybridmt.runtime.shards import shard_map

Result = TypeVar("Result")


class ShardedCorpus(NamedTuple):
    spool: Spool
    shards: Sequence[StoredShard]
    frequencies: tuple[np.ndarray, np.ndarray]  # of the source's stems, and of the target's
    slot_count: int
    same_spelling_slots: np.ndarray
    threads: int
    advance: Callable[[int], None]  # hears of each shard in each pass

    def map(self, work: Callable[..., Result], *arguments: object) -> Iterator[Result]:
        """One pass, with results in order. `work` gets the spool, the arguments and a shard."""
        for result in shard_map(partial(work, self.spool, *arguments), self.shards, self.threads):
            self.advance(1)
            yield result


def train(corpus: ShardedCorpus, model1_iterations: int, hmm_iterations: int) -> Model:
    model = estimation.uniform_model(corpus.slot_count, *map(len, corpus.frequencies))
    for with_order in [False] * model1_iterations + [True] * hmm_iterations:
        model = estimation.estimate_model(
            _count(corpus, model, with_order), corpus.frequencies, corpus.same_spelling_slots
        )
    return model


class _Sparse(NamedTuple):
    indices: np.ndarray
    values: np.ndarray


def _count(corpus: ShardedCorpus, model: Model, with_order: bool) -> Counts:
    counts = new_counts(model)
    # One thread adds the shards up, in order, so rounding never depends on where they ran.
    for links, jumps in corpus.map(_count_shard, model, with_order):
        for total, part in zip(counts[:-1], links, strict=True):
            _add(total, part)
        counts.jumps[:] += jumps
    return counts


def _count_shard(
    spool: Spool, model: Model, with_order: bool, stored: StoredShard
) -> tuple[list[_Sparse], np.ndarray]:
    """The counts of links that are not 0, and the counts of jumps."""
    shard, own_model, shared_slots = load_shard(spool, stored, model)
    by_slot, *by_word, jumps = expected_counts(own_model, shard, with_order=with_order)
    parts = [
        _Sparse(shared_slots, by_slot),
        *(_Sparse(np.arange(len(each), dtype=np.uint32), each) for each in by_word),
    ]
    sizes = [_drop_zeros(part) for part in parts]
    return [
        _Sparse(part.indices[:size], part.values[:size]) for part, size in zip(parts, sizes, strict=True)
    ], jumps


@kernel
def _drop_zeros(sparse: _Sparse) -> int:
    kept = 0
    for number in range(len(sparse.values)):
        index, value = sparse.indices[number], sparse.values[number]
        sparse.indices[np.uint64(kept)], sparse.values[np.uint64(kept)] = index, value
        kept += value != 0
    return kept


@kernel
def _add(total: np.ndarray, part: _Sparse) -> None:
    for number in range(len(part.values)):
        total[part.indices[number]] += part.values[number]
