"""Many lines to word ids at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, count, islice

import numpy as np

from hybridmt.runtime.parallel import process_map
from hybridmt.text.normalizing import normalize
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.tokenizer import LINE_END, Tokenizer, chunks
from hybridmt.text.vocabulary import RESERVED, Vocabulary

_BLOCK_LINES = 2_000  # a block's strings stay in the processor's cache
SHARD_LINES = 500_000  # on less text, starting a worker and tokenising the common chunks again cost more


def _batches(lines: Iterable[str], size: int) -> Iterator[list[str]]:
    remaining = iter(lines)
    return iter(lambda: list(islice(remaining, size)), [])


def _plain_chunks(lines: list[str]) -> list[str]:
    return f"{LINE_END} ".join([*map(normalize, lines), ""]).split(" ")[:-1]


def _encode(lines: list[str], tokenizer: Tokenizer | None, vocabulary: Vocabulary) -> Ragged:
    cut, tokenize = (chunks, tokenizer.tokenize_chunk) if tokenizer else (_plain_chunks, str.split)
    numbers: dict[str, int] = defaultdict(count().__next__)  # of the distinct chunks
    blocks = [
        np.fromiter(map(numbers.__getitem__, cut(block)), dtype=np.int32)
        for block in _batches(lines, _BLOCK_LINES)
    ]
    lengths: list[int] = []
    ids: list[int] = []
    for chunk in numbers:
        tokens = tokenize(chunk)
        lengths.append(len(tokens))
        ids.extend(map(vocabulary.add, tokens))
    distinct = Ragged(np.array(ids, dtype=np.int32), offsets_of(lengths))
    ends_line = np.array([chunk[-1] == LINE_END for chunk in numbers])

    def expand(block: np.ndarray) -> Ragged:
        by_chunk = distinct.take(block)
        return Ragged(by_chunk.values, np.append(0, by_chunk.offsets[1:][ends_line[block]]))

    return Ragged.concatenate(map(expand, blocks))


def _encode_shard(tokenizer: Tokenizer | None, lines: list[str]) -> tuple[list[str], Ragged]:
    vocabulary = Vocabulary()
    rows = _encode(lines, tokenizer, vocabulary)
    return vocabulary.words[RESERVED:], rows


def encode_lines(
    lines: Iterable[str], tokenizer: Tokenizer | None, vocabulary: Vocabulary, threads: int = 1
) -> Ragged:
    """A row of ids for each line. New words join `vocabulary` in the order in which they appear.

    Without a tokeniser, the lines are only normalised and split at spaces.
    """
    shards = _batches(lines, SHARD_LINES)
    first = list(islice(shards, 2))
    if threads == 1 or len(first) < 2:
        return Ragged.concatenate(_encode(shard, tokenizer, vocabulary) for shard in chain(first, shards))
    parts = []
    for words, rows in process_map(partial(_encode_shard, tokenizer), chain(first, shards), threads):
        ids = np.array([*range(RESERVED), *map(vocabulary.add, words)], dtype=np.int32)
        parts.append(Ragged(ids[rows.values], rows.offsets))
    return Ragged.concatenate(parts)


def renumber(text: Ragged, vocabulary: Vocabulary) -> tuple[Ragged, Vocabulary]:
    """The same text with a vocabulary of just its words, in the order in which they appear."""
    size = len(text.values)
    first_place = np.full(len(vocabulary), size)
    np.minimum.at(first_place, text.values, np.arange(size))
    old_ids = text.values[np.sort(first_place[RESERVED:][first_place[RESERVED:] < size])]
    new_ids = np.arange(len(vocabulary), dtype=np.int32)
    new_ids[old_ids] = np.arange(RESERVED, RESERVED + len(old_ids))
    return Ragged(new_ids[text.values], text.offsets), Vocabulary(vocabulary.decode(old_ids.tolist()))
