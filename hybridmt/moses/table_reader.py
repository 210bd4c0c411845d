"""Reading phrase and reordering tables in Moses' text format."""

import functools
import math
from array import array
from pathlib import Path

import numpy as np

from hybridmt.align.links import parse_links
from hybridmt.corpora.lines import read_lines
from hybridmt.corpora.ngrams import MISSING, Trie, find_sorted, pack
from hybridmt.moses.escaping import unescape
from hybridmt.runtime.errors import UserError
from hybridmt.smt.phrases.table import LOG_FLOOR, NO_REORDERING, ORIENTATIONS, PhrasePairs, PhraseTable
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.vocabulary import Vocabulary

_DIRECT_PROBABILITY = 2  # the column of p(e|f) among the usual four


def read_tables(
    phrase_path: Path,
    reordering_path: Path | None,
    source_vocabulary: Vocabulary,
    target_vocabulary: Vocabulary,
) -> PhraseTable:
    """Read a phrase table with any number of scores, and an msd-bidirectional-fe reordering table.

    Lines may come in any order. Their words are added to the vocabularies.
    """
    entries = _Entries(phrase_path, source_vocabulary, target_vocabulary)
    source_trie, sources = Trie.from_rows(entries.sources.ragged())
    target_trie, targets = Trie.from_rows(entries.targets.ragged())
    reordering = np.zeros((1, 2 * ORIENTATIONS), dtype=np.float32)
    reordering_rows = np.full(len(sources), NO_REORDERING, dtype=np.int32)
    if reordering_path:
        orientations = _Entries(reordering_path, source_vocabulary, target_vocabulary, width=2 * ORIENTATIONS)
        keys = pack(
            source_trie.find(orientations.sources.ragged()), target_trie.find(orientations.targets.ragged())
        )
        by_key = np.argsort(keys)
        found = find_sorted(keys[by_key], pack(sources, targets))
        # Pairs with equal scores share a row, which lets the decoder recombine more.
        distinct, rows = np.unique(orientations.log_scores(), axis=0, return_inverse=True)
        reordering_rows[found != MISSING] = len(reordering) + rows[by_key[found[found != MISSING]]]
        reordering = np.concatenate([reordering, distinct])

    scores = entries.log_scores()
    order = np.lexsort((-scores[:, min(_DIRECT_PROBABILITY, scores.shape[1] - 1)], sources))
    columns = (targets, scores, np.array(entries.counts), np.array(entries.links), reordering_rows)
    return PhraseTable(
        source_trie,
        target_trie,
        offsets_of(np.bincount(sources, minlength=len(source_trie.keys))),
        PhrasePairs(*(column[order] for column in columns)),
        parse_links(entries.link_texts),
        reordering,
    )


class _Phrases:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.word_id = functools.cache(lambda word: vocabulary.add(unescape(word)))
        self.words, self.lengths = array("i"), array("i")

    def append(self, phrase: str) -> None:
        words = [self.word_id(word) for word in phrase.split(" ") if word]
        if not words:
            raise ValueError("a phrase is empty")
        self.words.extend(words)
        self.lengths.append(len(words))

    def ragged(self) -> Ragged:
        return Ragged(np.array(self.words), offsets_of(self.lengths))


class _Entries:
    """The lines of one table: `source ||| target ||| scores [||| links [||| counts ...]]`."""

    def __init__(self, path: Path, source: Vocabulary, target: Vocabulary, width: int = 0) -> None:
        self.sources, self.targets = _Phrases(source), _Phrases(target)
        self.scores, self.counts, self.links = array("d"), array("f"), array("i")
        self.link_texts: dict[str, int] = {}
        self.width = width
        for number, line in enumerate(read_lines(path), start=1):
            try:
                if line.strip():
                    self._append(line)
            except (ValueError, UserError) as error:
                cause = "its word links are not of the form i-j" if isinstance(error, UserError) else error
                raise UserError(f"{path}, line {number}: {cause}. Is it a whole Moses table?") from error
        if not self.counts:
            raise UserError(f"{path} has no entries. Is it a whole Moses table?")

    def _append(self, line: str) -> None:
        source, target, score_text, link_text, count_text, *_ = *line.split("|||"), "", "", "", ""
        scores = list(map(float, score_text.split()))
        self.width = self.width or len(scores)
        if not scores or len(scores) != self.width:
            raise ValueError(f"{len(scores)} scores stand where {self.width or 'some'} belong")
        if not (min(scores) >= 0 and math.isfinite(sum(scores))):
            raise ValueError("a score is negative or not a number")
        if link_text not in self.link_texts:
            parse_links([link_text])  # fails here, where the line's number is known
        self.sources.append(source)
        self.targets.append(target)
        self.scores.extend(scores)
        self.links.append(self.link_texts.setdefault(link_text, len(self.link_texts)))
        counts = count_text.split()
        self.counts.append(float(counts[2]) if len(counts) > 2 else 1)

    def log_scores(self) -> np.ndarray:
        logs = np.log(np.maximum(self.scores, math.exp(LOG_FLOOR)))
        return logs.astype(np.float32).reshape(-1, self.width)
