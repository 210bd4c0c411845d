"""What the aligner sees of a word: its case is folded, and a rare word is cut to its first letters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hybridmt.text.ragged import Ragged


class Stems(NamedTuple):
    """The stems of one side of a corpus, with ids that count up from the most frequent."""

    of_word: np.ndarray
    frequencies: np.ndarray
    spellings: list[str]  # empty where the words' spellings are not known

    def apply(self, text: Ragged) -> Ragged:
        return Ragged(self.of_word[text.values], text.offsets)


def find_stems(word_frequencies: np.ndarray, words: Sequence[str] | None, prefix: int, common: int) -> Stems:
    """Words that occur less than `common` times share a stem if their first `prefix` letters agree."""
    seen = np.flatnonzero(word_frequencies)
    spellings: list[str]
    if words is None:
        spellings, stem_of_seen = [], np.arange(len(seen))
    else:
        folded, folded_of_seen = _distinct([words[word].casefold() for word in seen.tolist()])
        is_common = np.bincount(folded_of_seen, word_frequencies[seen]) >= common
        spellings, stem_of_folded = _distinct(
            # Numbers that start alike have nothing in common.
            [
                word if keep or not word[:prefix].isalpha() else word[:prefix]
                for word, keep in zip(folded, is_common.tolist(), strict=True)
            ]
        )
        stem_of_seen = stem_of_folded[folded_of_seen]
    frequencies = np.bincount(stem_of_seen, word_frequencies[seen])
    by_frequency = np.argsort(-frequencies, kind="stable")
    stem_of_word = np.zeros(len(word_frequencies), dtype=np.int32)
    stem_of_word[seen] = np.argsort(by_frequency)[stem_of_seen]
    return Stems(
        stem_of_word,
        frequencies[by_frequency],
        [spellings[stem] for stem in by_frequency.tolist()] if spellings else [],
    )


def same_spellings(source: Stems, target: Stems) -> np.ndarray:
    """For each source stem, the target stem that is spelt the same, or -1."""
    twins = np.full(len(source.frequencies), -1, dtype=np.int32)
    target_stems = {spelling: stem for stem, spelling in enumerate(target.spellings)}
    twins[: len(source.spellings)] = [target_stems.get(spelling, -1) for spelling in source.spellings]
    return twins


def _distinct(strings: list[str]) -> tuple[list[str], np.ndarray]:
    """The distinct strings, and where each of `strings` stands among them."""
    ids: dict[str, int] = {}
    positions = np.array([ids.setdefault(string, len(ids)) for string in strings], dtype=np.int64)
    return list(ids), positions
