"""Many lines to word ids at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice

import numpy as np

from hybridmt.runtime.processes import process_map
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.tokenizer import LINE_END, Tokenizer, chunks
from hybridmt.text.vocabulary import RESERVED, Vocabulary

_BLOCK_LINES = 2_000  # a block's strings stay in the processor's cache
SHARD_LINES = 500_000  # large, because each shard tokenises the common chunks again
WORKER_LINES = 100_000  # fewer do not repay the start of a process


def _batches(lines: Iterable[str], size: int) -> Iterator[list[str]]:
    remaining = iter(lines)
    return iter(lambda: list(islice(remaining, size)), [])


def _encode(lines: list[str], tokenizer: Tokenizer | None, vocabulary: Vocabulary) -> Ragged:
    tokenize = tokenizer.tokenize_chunk if tokenizer else str.split
    numbers: dict[str, int] = defaultdict(count().__next__)  # of the distinct chunks
    blocks = [
        np.fromiter(map(numbers.__getitem__, chunks(block, raw=tokenizer is not None)), dtype=np.int32)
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


def _encode_apart(shard: tuple[int, list[str], Tokenizer | None]) -> tuple[int, list[str], Ragged]:
    number, lines, tokenizer = shard
    vocabulary = Vocabulary()
    rows = _encode(lines, tokenizer, vocabulary)
    return number, vocabulary.words[RESERVED:], rows


def encode_texts(
    texts: Sequence[tuple[Iterable[str], Tokenizer | None, Vocabulary]], threads: int = 1
) -> list[Ragged]:
    """`encode_lines` for several texts, such as the sides of a corpus, which can then share the cores."""
    shards = (
        (number, lines, tokenizer)
        for number, (text, tokenizer, _) in enumerate(texts)
        for lines in _batches(text, SHARD_LINES)
    )
    first = list(islice(shards, 2))
    vocabularies = [vocabulary for _, _, vocabulary in texts]
    parts: list[list[Ragged]] = [[] for _ in texts]
    if threads > 1 and len(first) == 2 and all(len(lines) >= WORKER_LINES for _, lines, _ in first):
        for number, words, rows in process_map(_encode_apart, chain(first, shards), threads):
            ids = np.array([*range(RESERVED), *map(vocabularies[number].add, words)], dtype=np.int32)
            parts[number].append(Ragged(ids[rows.values], rows.offsets))
    else:
        for number, lines, tokenizer in chain(first, shards):
            parts[number].append(_encode(lines, tokenizer, vocabularies[number]))
    return [Ragged.concatenate(text) for text in parts]


def encode_lines(
    lines: Iterable[str], tokenizer: Tokenizer | None, vocabulary: Vocabulary, threads: int = 1
) -> Ragged:
    """A row of ids for each line. New words join `vocabulary` in the order in which they appear.

    Without a tokeniser, the lines are only normalised and split at spaces.
    """
    return encode_texts([(lines, tokenizer, vocabulary)], threads)[0]


def renumber(text: Ragged, vocabulary: Vocabulary) -> tuple[Ragged, Vocabulary]:
    """The same text with a vocabulary of just its words, in the order in which they appear."""
    size = len(text.values)
    first_place = np.full(len(vocabulary), size)
    np.minimum.at(first_place, text.values, np.arange(size))
    old_ids = text.values[np.sort(first_place[RESERVED:][first_place[RESERVED:] < size])]
    new_ids = np.arange(len(vocabulary), dtype=np.int32)
    new_ids[old_ids] = np.arange(RESERVED, RESERVED + len(old_ids))
    return Ragged(new_ids[text.values], text.offsets), Vocabulary(vocabulary.decode(old_ids.tolist()))
