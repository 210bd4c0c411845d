"""Word alignment of a corpus: two HMMs trained to agree (Liang, Taskar and Klein 2006), then symmetrised."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from hybridmt.align.agreement import Model, cell_posteriors
from hybridmt.align.shards import StoredShard, load_shard, share_slots, store_shard
from hybridmt.align.spool import Spool
from hybridmt.align.stems import find_stems, same_spellings
from hybridmt.align.symmetrise import grow_diag_final_and
from hybridmt.align.training import ShardedCorpus, train
from hybridmt.core.arrays import release
from hybridmt.core.stored_rows import id_counts
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.memory import fitting_threads
from hybridmt.runtime.parallel import thread_map
from hybridmt.runtime.progress import progress
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.text.ragged import Ragged, offsets_of

MAX_TOKENS = 500  # a pair costs the product of its lengths
_MOST_SLOTS = 1 << 32
# Larger shards repeat fewer word pairs, but miss the processor's cache, and leave threads idle.
_SHARD_COUNT, _LEAST_SHARD_CELLS, _MOST_SHARD_CELLS = 32, 1 << 18, 1 << 21
_BYTES_PER_SLOT = 8  # a weight and a count
_BYTES_PER_CELL = 32  # of the shard that a thread works on, with the results that wait their turn


@dataclass(frozen=True)
class AlignmentSettings:
    model1_iterations: int = 3
    hmm_iterations: int = 4
    stem_letters: int = 5
    common_frequency: int = 100  # a word as frequent as this is not cut to a stem
    link_threshold: float = 0.3  # the posterior above which a direction proposes a link; lower is denser
    null_weight: float = 1.0  # scales the chance of leaving a word unlinked, after training; lower is denser


ACCURATE = AlignmentSettings()
# For phrase extraction, where every unlinked word multiplies the phrase pairs around it.
DENSE = AlignmentSettings(link_threshold=0.05, null_weight=0.01)


def alignable(source: Ragged, target: Ragged) -> np.ndarray:
    """For each pair, whether both sides have from 1 to `MAX_TOKENS` tokens."""
    lengths = source.lengths(), target.lengths()
    return (np.minimum(*lengths) > 0) & (np.maximum(*lengths) <= MAX_TOKENS)


def align_corpus(
    source: Ragged,
    target: Ragged,
    threads: int,
    *,
    source_words: Sequence[str] | None = None,
    target_words: Sequence[str] | None = None,
    settings: AlignmentSettings = ACCURATE,
) -> Ragged:
    """The links of each pair of sentences of word ids, packed as `links.py` describes.

    A pair that is not `alignable` gets no links. The words' spellings, by id, make the links of rare words
    better. The result is the same whatever the threads, the memory budget and the scheduler.
    """
    return Ragged.concatenate(link_blocks(source, target, threads, (source_words, target_words), settings))


def link_blocks(
    source: Ragged,
    target: Ragged,
    threads: int,
    words: tuple[Sequence[str] | None, Sequence[str] | None],
    settings: AlignmentSettings,
) -> Iterator[Ragged]:
    """What `align_corpus` returns, in consecutive blocks."""
    if source.row_count != target.row_count:
        raise ValueError(f"{source.row_count} source sentences cannot pair with {target.row_count}.")
    is_kept = alignable(source, target)
    if not is_kept.any():
        yield Ragged(np.empty(0, dtype=np.int32), np.zeros(len(is_kept) + 1, dtype=np.int64))
        return
    shards, cells = _cut(source, target, is_kept)
    fitting = partial(fitting_threads, threads, each=cells * _BYTES_PER_CELL, work="Aligning this corpus")
    kept_rows = None if is_kept.all() else np.flatnonzero(is_kept)
    stems = [
        find_stems(id_counts(text, kept_rows), spellings, settings.stem_letters, settings.common_frequency)
        for text, spellings in zip((source, target), words, strict=True)
    ]
    passes = 2 + settings.model1_iterations + settings.hmm_iterations
    with scratch_folder() as scratch, progress("Aligning words", passes * len(shards)) as advance:
        spool, stored, same_spelling_slots = Spool(scratch / "shards"), [], []

        def store(rows: range) -> StoredShard:
            sides = (
                each.apply(_kept(text, rows, is_kept))
                for text, each in zip((source, target), stems, strict=True)
            )
            return store_shard(spool, *sides)

        for shard in thread_map(store, shards, fitting(shared=0)):
            stored.append(shard)
            release(source, target)
            advance(1)
        for slot_count, slots in share_slots(spool, stored, same_spellings(*stems), fitting(shared=0)):
            if slot_count > _MOST_SLOTS:
                raise UserError(f"The corpus has over {_MOST_SLOTS:,} pairs of words. Align it in parts.")
            same_spelling_slots.append(slots)
        frequencies = stems[0].frequencies, stems[1].frequencies
        threads = fitting(shared=slot_count * _BYTES_PER_SLOT)
        corpus = ShardedCorpus(
            spool, stored, frequencies, slot_count, np.concatenate(same_spelling_slots), threads, advance
        )
        model = train(corpus, settings.model1_iterations, settings.hmm_iterations)
        for side in (model.source, model.target):
            side.null_emission[:] *= settings.null_weight
        for links, rows in zip(
            corpus.map(_decode_shard, model, settings.link_threshold), shards, strict=True
        ):
            link_counts = np.zeros(len(rows), dtype=np.int64)
            link_counts[is_kept[rows.start : rows.stop]] = links.lengths()
            yield Ragged(links.values, offsets_of(link_counts))


def _cut(source: Ragged, target: Ragged, is_kept: np.ndarray) -> tuple[list[range], int]:
    """Runs of pairs with about as many cells as is returned too. Each has a pair that is kept."""
    first_cells = offsets_of(source.lengths() * target.lengths() * is_kept)
    cells = min(max(-(-int(first_cells[-1]) // _SHARD_COUNT), _LEAST_SHARD_CELLS), _MOST_SHARD_CELLS)
    starts = np.unique(np.searchsorted(first_cells, np.arange(0, first_cells[-1], cells)))
    starts = starts[first_cells[starts] < first_cells[-1]]
    return [range(*ends) for ends in pairwise([*starts.tolist(), len(is_kept)])], cells


def _kept(text: Ragged, rows: range, is_kept: np.ndarray) -> Ragged:
    chosen = np.flatnonzero(is_kept[rows.start : rows.stop])
    return text.span(rows) if len(chosen) == len(rows) else text.take(rows.start + chosen)


def _decode_shard(spool: Spool, model: Model, threshold: float, stored: StoredShard) -> Ragged:
    shard, own_model, _ = load_shard(spool, stored, model)
    by_source, by_target = cell_posteriors(own_model, shard) > threshold
    return grow_diag_final_and(shard.source.lengths(), shard.target.lengths(), by_source, by_target)
