"""Checking a stored phrase table and lexicon. See `core.checks`."""

from pathlib import Path

import numpy as np

from hybridmt.core.arrays import load_struct
from hybridmt.core.checks import (
    blocks,
    is_within,
    require,
    require_form,
    require_offsets,
    require_range,
    require_scores,
    require_sorted,
)
from hybridmt.corpora.ngrams import ROOT, Trie, unpack
from hybridmt.smt.phrases.lexicon import Lexicon
from hybridmt.smt.phrases.table import NO_REORDERING, ORIENTATIONS, PhraseTable
from hybridmt.text.vocabulary import MARKERS


def check_phrase_table(folder: Path, source_words: int, target_words: int) -> None:
    table = load_struct(folder, PhraseTable)
    _check_trie(table.sources, source_words)
    _check_trie(table.targets, target_words)

    require_form(table.link_sets.values, np.int32)
    require_range(table.link_sets.values, 0, 1 << 31)  # those who use a link keep it inside its phrase
    require_offsets(table.link_sets.offsets, len(table.link_sets.values))
    require_scores(table.reordering, (None, 2 * ORIENTATIONS))
    require(len(table.reordering) > NO_REORDERING, "there are no reordering scores")

    pairs = table.pairs
    require_form(pairs.counts, np.float32)
    count = len(pairs.counts)
    require_scores(pairs.scores, (count, None))
    require_offsets(table.offsets, count, rows=len(table.sources.keys))
    for rows, first, end in (
        (pairs.targets, ROOT + 1, len(table.targets.keys)),
        (pairs.links, 0, table.link_sets.row_count),
        (pairs.reordering, 0, len(table.reordering)),
    ):
        require_form(rows, np.int32, (count,))
        require_range(rows, first, end)


def _check_trie(trie: Trie, vocabulary_size: int) -> None:
    require_form(trie.keys, np.int64)
    require(len(trie.keys) > ROOT and trie.keys[ROOT] == -1, "a trie has no root")
    require_sorted(trie.keys)
    for start, keys in blocks(trie.keys):
        first = max(start, ROOT + 1)
        parents, words = unpack(keys[first - start :])
        require(is_within(words, len(MARKERS), vocabulary_size), "a phrase's word is not in the vocabulary")
        nodes = np.arange(first, start + len(keys))
        require(((parents >= ROOT) & (parents < nodes)).all(), "a phrase does not lead back to the root")


def check_lexicon(folder: Path, source_words: int, target_words: int) -> None:
    lexicon = load_struct(folder, Lexicon)
    require_form(lexicon.keys, np.int64)
    require(len(lexicon.keys) > 0, "there are no words")
    require_sorted(lexicon.keys)
    for _, keys in blocks(lexicon.keys):
        sides = zip(unpack(keys), (source_words, target_words), strict=True)
        require(all(is_within(words, 0, size) for words, size in sides), "a word is not in the vocabulary")
    for probabilities in (lexicon.target_given_source, lexicon.source_given_target):
        require_form(probabilities, np.float32, lexicon.keys.shape)
        require_range(probabilities, 0, 1.001)
