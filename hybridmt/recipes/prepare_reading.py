"""The first pass of `prepare`: corpora of any format become stored lines, and those become stored ids."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.core.arrays import release
from hybridmt.core.stored_rows import LineWriter, RaggedWriter, StoredLines, block_ranges
from hybridmt.corpora.corpus import Corpus, LineFiles
from hybridmt.corpora.fingerprints import fingerprints
from hybridmt.corpora.lines import BATCH_LINES, file_batches, require_equal_lengths
from hybridmt.corpora.tokenizing import TextShard, tokenize_shard
from hybridmt.runtime.memory import memory_room, workers_within
from hybridmt.runtime.parallel import Result, Shard, batches, thread_map
from hybridmt.runtime.processes import process_map
from hybridmt.runtime.shards import shard_map
from hybridmt.text.languages import Pair
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary

SHARD_BYTES = 8 << 20  # of the larger side; large, because each shard tokenises the common chunks again
WORKER_BYTES = 4 << 20  # less does not repay the start of a process
_WORKER_MEMORY = 300 << 20  # with its shard and its result, as they pass through this process


class Pairs(NamedTuple):
    source: StoredLines
    target: StoredLines

    def take(self, rows: np.ndarray) -> tuple[list[str], list[str]]:
        return self.source.take(rows.tolist()), self.target.take(rows.tolist())


class StoredCorpora(NamedTuple):
    whole: Pairs
    parts: list[Pairs]


class Tokenized(NamedTuple):
    """The pairs as they were given, and on the target side the monolingual lines after them."""

    source: Ragged
    target: Ragged
    source_words: Vocabulary
    target_words: Vocabulary
    fingerprints: np.ndarray  # of the source lines


def store_corpora(scratch: Path, name: str, corpora: Sequence[Corpus]) -> StoredCorpora:
    ends = [0]
    with LineWriter(scratch, f"{name}-source") as source, LineWriter(scratch, f"{name}-target") as target:
        for corpus in corpora:
            if isinstance(corpus, LineFiles):
                first, second = corpus.paths[:2]
                counts = _copy(first, corpus.encoding, source), _copy(second, corpus.encoding, target)
                require_equal_lengths(first, counts[0], second, counts[1])
            else:
                for pairs in batches(corpus.pairs(), BATCH_LINES):
                    for side, lines in zip((source, target), zip(*pairs, strict=True), strict=True):
                        side.extend(line.replace("\n", " ") for line in lines)
            ends.append(source.row_count)
    texts = source.stored(), target.stored()
    parts = [Pairs(*(StoredLines(text, range(*part)) for text in texts)) for part in pairwise(ends)]
    return StoredCorpora(Pairs(*map(StoredLines, texts)), parts)


def store_file(scratch: Path, name: str, path: Path, encoding: str) -> StoredLines:
    with LineWriter(scratch, name) as writer:
        _copy(path, encoding, writer)
    return StoredLines(writer.stored())


def store_lines(scratch: Path, name: str, lines: Sequence[str]) -> StoredLines:
    with LineWriter(scratch, name) as writer:
        writer.extend(lines)
    return StoredLines(writer.stored())


def _copy(path: Path, encoding: str, writer: LineWriter) -> int:
    before = writer.row_count
    for lines in file_batches(path, encoding):
        writer.extend(lines)
    return writer.row_count - before


def stored_size(lines: StoredLines) -> int:
    return int(lines.text.offsets[lines.rows.stop] - lines.text.offsets[lines.rows.start])


def text_shards(*sides: StoredLines) -> Iterator[TextShard]:
    """Shards of about one size, so that the workers finish together."""
    larger = max(sides, key=stored_size)
    count = max(-(-stored_size(larger) // SHARD_BYTES), 1)
    for rows in block_ranges(larger.text.offsets, larger.rows, stored_size(larger) // count + 1):
        texts = [side.text.span(rows).values.tobytes() for side in sides]
        release(*(side.text for side in sides))
        yield TextShard(*[b"", *texts][-2:])


def map_text_shards(
    work: Callable[[Shard], Result], shards: Iterable[Shard], size: int, threads: int
) -> Iterator[Result]:
    """On as many processes as `size` bytes of text repay, and as there is memory for."""
    workers = workers_within(memory_room(), _WORKER_MEMORY, min(threads, size // WORKER_BYTES))
    return shard_map(work, shards, workers, local=process_map if workers > 1 else thread_map)


def tokenize_texts(
    scratch: Path,
    pairs: Sequence[Pairs],
    mono: Sequence[StoredLines],
    pair: Pair,
    *,
    split_hyphens: bool,
    reads_tags: bool,
    threads: int,
) -> Tokenized:
    texts = [*pairs, *((lines,) for lines in mono)]
    shards = (shard for sides in texts for shard in text_shards(*sides))
    largest = sum(max(map(stored_size, sides)) for sides in texts)
    work = partial(tokenize_shard, pair, split_hyphens, reads_tags)
    source_words, target_words, seen = Vocabulary(), Vocabulary(), [fingerprints([])]
    with RaggedWriter(scratch, "source") as source, RaggedWriter(scratch, "target") as target:
        for shard in map_text_shards(work, shards, largest, threads):
            source.append(shard.source.numbered_by(source_words))
            target.append(shard.target.numbered_by(target_words))
            seen.append(shard.fingerprints)
    return Tokenized(source.stored(), target.stored(), source_words, target_words, np.concatenate(seen))
