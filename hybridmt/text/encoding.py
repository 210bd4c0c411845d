"""Many lines to word ids at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np

from hybridmt.runtime.parallel import batches, thread_map
from hybridmt.runtime.processes import process_map
from hybridmt.runtime.shards import shard_map
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.tokenizer import LINE_END, Tokenizer, chunks
from hybridmt.text.vocabulary import RESERVED, Vocabulary

_BLOCK_LINES = 2_000  # a block's strings stay in the processor's cache
SHARD_LINES = 500_000  # large, because each shard tokenises the common chunks again
WORKER_LINES = 100_000  # fewer do not repay the start of a process


class Encoded(NamedTuple):
    """Lines whose ids are places in `words`, which are in the order in which they appear."""

    words: list[str]
    rows: Ragged

    def numbered_by(self, vocabulary: Vocabulary) -> Ragged:
        ids = np.array(vocabulary.add_all(self.words), dtype=np.int32)
        return Ragged(ids[self.rows.values], self.rows.offsets)


def _numbering() -> dict[str, int]:
    return defaultdict(count().__next__)


def encode_apart(lines: Iterable[str], tokenizer: Tokenizer | None) -> Encoded:
    """Encoding that needs no vocabulary, so that any process can do it."""
    tokenize = tokenizer.tokenize_chunk if tokenizer else str.split
    distinct, words = _numbering(), _numbering()
    blocks = [
        np.fromiter(map(distinct.__getitem__, chunks(block, raw=tokenizer is not None)), dtype=np.int32)
        for block in batches(lines, _BLOCK_LINES)
    ]
    lengths: list[int] = []
    ids: list[int] = []
    for some in batches(map(tokenize, distinct), 200):  # more lists at once would wake the collector
        lengths += map(len, some)
        ids += map(words.__getitem__, chain.from_iterable(some))
    tokens = Ragged(np.array(ids, dtype=np.int32), offsets_of(lengths))
    ends_line = np.array([chunk[-1] == LINE_END for chunk in distinct])

    def expand(block: np.ndarray) -> Ragged:
        by_chunk = tokens.take(block)
        return Ragged(by_chunk.values, np.append(0, by_chunk.offsets[1:][ends_line[block]]))

    return Encoded(list(words), Ragged.concatenate(map(expand, blocks)))


def _encode_shard(shard: tuple[int, list[str], Tokenizer | None]) -> tuple[int, Encoded]:
    return shard[0], encode_apart(*shard[1:])


def encode_texts(
    texts: Sequence[tuple[Iterable[str], Tokenizer | None, Vocabulary]], threads: int = 1
) -> list[Ragged]:
    """`encode_lines` for several texts, such as the sides of a corpus, which can then share the cores."""
    shards = (
        (number, lines, tokenizer)
        for number, (text, tokenizer, _) in enumerate(texts)
        for lines in batches(text, SHARD_LINES)
    )
    first = list(islice(shards, 2))
    spawns = threads > 1 and len(first) == 2 and all(len(lines) >= WORKER_LINES for _, lines, _ in first)
    workers, local = (threads, process_map) if spawns else (1, thread_map)
    parts: list[list[Ragged]] = [[] for _ in texts]
    for number, encoded in shard_map(_encode_shard, chain(first, shards), workers, local):
        parts[number].append(encoded.numbered_by(texts[number][2]))
    return [Ragged.concatenate(text) for text in parts]


def encode_lines(
    lines: Iterable[str], tokenizer: Tokenizer | None, vocabulary: Vocabulary, threads: int = 1
) -> Ragged:
    """A row of ids for each line. New words join `vocabulary` in the order in which they appear.

    Without a tokeniser, the lines are only normalised and split at spaces.
    """
    return encode_texts([(lines, tokenizer, vocabulary)], threads)[0]


class Renumbering:
    """Gives the blocks of a text a `vocabulary` of just their words, in the order in which they appear."""

    def __init__(self, old: Vocabulary) -> None:
        self._old, self.vocabulary = old, Vocabulary()
        self._new_ids = np.full(len(old), -1, dtype=np.int32)
        self._new_ids[:RESERVED] = np.arange(RESERVED)

    def apply(self, block: Ragged) -> Ragged:
        unseen = block.values[self._new_ids[block.values] < 0]
        places = np.arange(len(unseen), dtype=np.int32)
        first_place = np.full(len(self._new_ids), len(unseen), dtype=np.int32)
        np.minimum.at(first_place, unseen, places)
        old_ids = unseen[first_place[unseen] == places]
        self._new_ids[old_ids] = self.vocabulary.add_all(self._old.decode(old_ids.tolist()))
        return Ragged(self._new_ids[block.values], block.offsets)
