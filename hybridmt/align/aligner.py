"""Word alignment of a corpus: two HMMs trained to agree (Liang, Taskar and Klein 2006), then symmetrised."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from hybridmt.align import estimation
from hybridmt.align.agreement import LinkCounts, Model, Shard, add_links, expect
from hybridmt.align.slots import build_slot_table, look_up_cells, slots_of_partners
from hybridmt.align.stems import StemmedText, same_spellings, stem_text
from hybridmt.align.symmetrise import grow_diag_final_and
from hybridmt.runtime.parallel import thread_map
from hybridmt.runtime.progress import progress
from hybridmt.text.ragged import Ragged, offsets_of

Result = TypeVar("Result")

MAX_TOKENS = 500  # a pair costs the product of its lengths
_SHARD_CELLS = 1 << 18
_CACHED_CELLS = 3 << 26  # 768 MB of slots; the cells after these are looked up again in every pass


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
    better. The result is the same at any number of threads.
    """
    if source.row_count != target.row_count:
        raise ValueError(f"{source.row_count} source sentences cannot pair with {target.row_count}.")
    link_counts = np.zeros(source.row_count, dtype=np.int64)
    kept = np.flatnonzero(alignable(source, target))
    if not len(kept):
        return Ragged(np.empty(0, dtype=np.int32), offsets_of(link_counts))
    if len(kept) < source.row_count:
        source, target = source.take(kept), target.take(kept)
    source_stems, target_stems = (
        stem_text(text, words, settings.stem_letters, settings.common_frequency)
        for text, words in ((source, source_words), (target, target_words))
    )
    passes = settings.model1_iterations + settings.hmm_iterations + 1
    with progress("Aligning words", passes * len(kept)) as advance:
        corpus = _ShardedCorpus(source_stems, target_stems, threads, advance)
        links = _decode(corpus, _train(corpus, settings), settings)
    link_counts[kept] = links.lengths()
    return Ragged(links.values, offsets_of(link_counts))


class _ShardedCorpus:
    """The sentence pairs in shards of about equal work, with their cells' slots."""

    def __init__(
        self, source: StemmedText, target: StemmedText, threads: int, advance: Callable[[int], None]
    ) -> None:
        self.source, self.target = source, target
        self.table = build_slot_table(source.sentences, target.sentences, threads)
        self._threads, self._advance = threads, advance
        self._first_cells = offsets_of(source.sentences.lengths() * target.sentences.lengths())[:-1]
        firsts = np.unique(self._first_cells // _SHARD_CELLS, return_index=True)[1].tolist()
        self._ranges = [range(*ends) for ends in pairwise([*firsts, source.sentences.row_count])]
        self._cache: dict[range, Shard] = {}

    def map(self, work: Callable[[Shard], Result]) -> Iterator[Result]:
        """One pass over the corpus, on all threads, with results in order."""
        results = thread_map(lambda pairs: work(self._shard(pairs)), self._ranges, self._threads)
        for pairs, result in zip(self._ranges, results, strict=True):
            self._advance(len(pairs))
            yield result

    def _shard(self, pairs: range) -> Shard:
        if pairs in self._cache:
            return self._cache[pairs]
        source, target = self.source.sentences.span(pairs), self.target.sentences.span(pairs)
        shard = Shard(source, target, look_up_cells(self.table, source, target))
        if self._first_cells[pairs.start] < _CACHED_CELLS:
            self._cache[pairs] = shard
        return shard


def _train(corpus: _ShardedCorpus, settings: AlignmentSettings) -> Model:
    frequencies = corpus.source.frequencies, corpus.target.frequencies
    same_spelling_slots = slots_of_partners(corpus.table, same_spellings(corpus.source, corpus.target))
    model = estimation.uniform_model(corpus.table.starts, len(frequencies[0]), len(frequencies[1]))
    for iteration in range(1, settings.model1_iterations + settings.hmm_iterations + 1):
        link_counts, jump_counts = _count(corpus, model)
        if iteration < settings.model1_iterations:
            jumps = model.source.jumps, model.target.jumps
        elif iteration == settings.model1_iterations:
            jumps = estimation.monotone_jumps(), estimation.monotone_jumps()
        else:
            jumps = estimation.estimate_jumps(jump_counts[0]), estimation.estimate_jumps(jump_counts[1])
        model = estimation.estimate_model(model.starts, link_counts, frequencies, jumps, same_spelling_slots)
        del link_counts  # the next pass needs its memory
    return model


def _count(corpus: _ShardedCorpus, model: Model) -> tuple[LinkCounts, np.ndarray]:
    """The expected links, and each side's expected jumps."""

    def expect_agreed(shard: Shard) -> tuple[Shard, np.ndarray, np.ndarray]:
        source, target = expect(model, shard)
        agreed = np.multiply(source.posteriors, target.posteriors, out=source.posteriors)
        return shard, agreed, np.stack([source.jump_counts, target.jump_counts])

    sizes = len(model.weights), len(model.source.normaliser), len(model.target.normaliser)
    link_counts = LinkCounts(*map(np.zeros, sizes))
    jump_counts = np.zeros((2, *model.source.jumps.shape))
    # One thread adds the shards up, in order, so rounding never depends on the number of threads.
    for shard, agreed, shard_jump_counts in corpus.map(expect_agreed):
        add_links(link_counts, model.starts, shard, agreed)
        jump_counts += shard_jump_counts
    return link_counts, jump_counts


def _decode(corpus: _ShardedCorpus, model: Model, settings: AlignmentSettings) -> Ragged:
    for side in (model.source, model.target):
        side.null_emission[:] *= settings.null_weight

    def decode_shard(shard: Shard) -> Ragged:
        by_source, by_target = (side.posteriors > settings.link_threshold for side in expect(model, shard))
        return grow_diag_final_and(shard.source.lengths(), shard.target.lengths(), by_source, by_target)

    return Ragged.concatenate(corpus.map(decode_shard))
