"""From an aligned corpus to a stored phrase table, in three passes that each hold little at a time.

1. Shards of the corpus give occurrences, which are dealt into blocks by their target phrase.
2. Each such block gives its distinct pairs with their counts, which are dealt by their source phrase.
3. Each of those blocks gives its rows of the table.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.core.arrays import release, save_struct
from hybridmt.core.partitions import Partitions
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.memory import fitting_threads, memory_room
from hybridmt.runtime.parallel import Result, thread_map
from hybridmt.runtime.progress import progress
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.runtime.shards import shard_map
from hybridmt.smt.phrases.blocks import cut_into_blocks
from hybridmt.smt.phrases.counting import PAIR, count_pairs
from hybridmt.smt.phrases.extraction import (
    MAX_PHRASE_LENGTH,
    OCCURRENCE,
    USUAL_OCCURRENCES,
    Extractor,
    extract,
)
from hybridmt.smt.phrases.lexicon import LinkCounts
from hybridmt.smt.phrases.scoring import Scorer, phrase_discounts, score_pairs
from hybridmt.smt.phrases.settings import TableSettings
from hybridmt.smt.phrases.shards import shards_of
from hybridmt.smt.phrases.storing import PairWriter, SharedRows, save_offsets
from hybridmt.smt.phrases.tries import TrieJoiner
from hybridmt.text.ragged import Ragged

_WORK = "Making the phrase table"
_MOST_TOKENS = np.iinfo(np.uint32).max
_MOST_PAIRS = np.iinfo(np.int32).max
_THREAD_MEMORY = 64 << 20  # a shard or block at work, and the results that wait their turn
_RECORD_MEMORY = 120  # for each record of a block at work
_SPILL_MEMORY = 16 << 20, 256 << 20  # the least and the most; holding more is no faster


class _Tally(NamedTuple):
    by_length: np.ndarray  # how many pairs have a source of each length
    by_count: np.ndarray  # how many occur 0 to 4 times, and more often
    target_levels: np.ndarray


def train_phrase_table(
    source: Ragged,
    target: Ragged,
    links: Ragged,
    table_folder: Path,
    lexicon_folder: Path,
    settings: TableSettings,
    threads: int = 1,
) -> None:
    """Store a PhraseTable and a Lexicon. Threads, memory and scheduler change neither."""
    if not 1 <= settings.max_length <= MAX_PHRASE_LENGTH:
        raise UserError(f"Phrases have 1 to {MAX_PHRASE_LENGTH} words, not {settings.max_length}.")
    threads, spill_memory = _share_memory(max(len(source.values), len(target.values)), threads)
    with scratch_folder() as scratch:
        with progress("Extracting phrases"):
            link_counts = LinkCounts(shards_of(source, target, links))
            save_struct(lexicon_folder, link_counts.lexicon())
            source_blocks, target_blocks = cut_into_blocks(source.values), cut_into_blocks(target.values)
            extractor = Extractor(link_counts, source_blocks, target_blocks, settings.max_length)
            occurrences = Partitions(scratch / "occurrences", OCCURRENCE, target_blocks.size, spill_memory)
            for found in shard_map(partial(extract, extractor), shards_of(source, target, links), threads):
                occurrences.add(found, found["target_block"])
        if not occurrences.sizes().any():
            raise UserError("No phrase pair could be extracted. Check that the two sides are translations.")
        del extractor, link_counts
        release(source, target, links)

        pairs = Partitions(scratch / "pairs", PAIR, source_blocks.size, spill_memory)
        tally = _count(occurrences, target.values, pairs, table_folder, scratch, threads)
        del occurrences
        release(target)

        discounts = phrase_discounts(tally.by_count) if settings.smoothed else None
        scorer = Scorer(tally.target_levels, tally.by_length.sum(), discounts)
        _score(pairs, source.values, scorer, tally.by_length, table_folder, scratch, threads)
        release(source)


def _share_memory(tokens: int, threads: int) -> tuple[int, int]:
    """The threads that there is room for, and the bytes for each of two sets of partitions.

    Beside those, the ids of one side are in memory.
    """
    if tokens > _MOST_TOKENS:
        raise UserError(f"A side has over {_MOST_TOKENS:,} tokens. Train on less, as --select does.")
    enough = 2 * USUAL_OCCURRENCES * OCCURRENCE.itemsize * tokens
    spill_memory = min(int(np.clip((memory_room() - 4 * tokens) // 8, *_SPILL_MEMORY)), enough)
    shared = 4 * tokens + 2 * spill_memory
    return fitting_threads(threads, each=_THREAD_MEMORY, shared=shared, work=_WORK), spill_memory


def _each_block(
    task: str, work: Callable[[np.ndarray], Result], partitions: Partitions, text_bytes: int, threads: int
) -> Iterator[Result]:
    blocks = np.flatnonzero(partitions.sizes()).tolist()
    largest = _RECORD_MEMORY * int(partitions.sizes().max())  # no cut can part a frequent word's occurrences
    threads = fitting_threads(threads, each=largest, shared=text_bytes, work=_WORK)
    with progress(task, len(blocks)) as advance:
        for result in thread_map(lambda block: work(partitions.take(block)), blocks, threads):
            yield result
            advance(1)


def _count(
    occurrences: Partitions, tokens: np.ndarray, pairs: Partitions, folder: Path, scratch: Path, threads: int
) -> _Tally:
    """Fill `pairs`, and store the target trie and the rows that pairs share."""
    by_length, by_count = np.zeros(MAX_PHRASE_LENGTH + 1, dtype=np.int64), np.zeros(6, dtype=np.int64)
    work = partial(count_pairs, target_tokens=tokens)
    with TrieJoiner(scratch / "targets", MAX_PHRASE_LENGTH) as targets, SharedRows(folder) as shared:
        for counted, trie in _each_block("Counting phrase pairs", work, occurrences, tokens.nbytes, threads):
            block = counted.pairs
            block["target"] += targets.add(trie)[block["target_length"]]
            shared.fill_in(counted)
            pairs.add(block, counted.source_blocks)
            by_length += np.bincount(block["source_length"], minlength=len(by_length))
            by_count += np.bincount(np.minimum(block["count"], len(by_count) - 1), minlength=len(by_count))
    if by_length.sum() > _MOST_PAIRS:
        raise UserError(f"There are over {_MOST_PAIRS:,} phrase pairs. Train on less, as --select does.")
    targets.save_keys(folder / "targets.keys.npy")
    shared.save_link_sets()
    return _Tally(by_length, by_count, targets.level_offsets)


def _score(
    pairs: Partitions,
    tokens: np.ndarray,
    scorer: Scorer,
    by_length: np.ndarray,
    folder: Path,
    scratch: Path,
    threads: int,
) -> None:
    """Store the pairs and the source trie."""
    work = partial(score_pairs, source_tokens=tokens, scorer=scorer)
    with (
        TrieJoiner(scratch / "sources", MAX_PHRASE_LENGTH) as sources,
        PairWriter(folder, by_length) as writer,
    ):
        for block in _each_block("Scoring phrases", work, pairs, tokens.nbytes, threads):
            sources.add(block.sources, np.diff(block.offsets))
            writer.add(block)
    sources.save_keys(folder / "sources.keys.npy")
    save_offsets(folder / "offsets.npy", sources)
