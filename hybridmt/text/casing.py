"""Truecasing: a sentence's first word is written as it would be in the middle of one, and back again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from hybridmt.text.addresses import is_address
from hybridmt.text.ragged import Ragged
from hybridmt.text.spacing import CLOSING_QUOTE, OPENERS, OPENING_QUOTE, PLAIN_QUOTE
from hybridmt.text.vocabulary import RESERVED, Vocabulary, words_from_array, words_to_array

_WORD, _STOP, _EXCLAMATION, _COLON, _SKIPPED, _OPENING, _CLOSING = range(7)
_KINDS = {
    **dict.fromkeys([*OPENERS, *"-–—•*)]", "'@", "@'", "-@", "–@", "—@"], _SKIPPED),
    **dict.fromkeys(".。", _STOP),
    **dict.fromkeys("!?", _EXCLAMATION),
    ":": _COLON,
    OPENING_QUOTE: _OPENING,
    CLOSING_QUOTE: _CLOSING,
    PLAIN_QUOTE: _CLOSING,
}
_MOST_SKIPPED = 4


def _kinds(words: Sequence[str]) -> np.ndarray:
    return np.array([_KINDS.get(word, _WORD) for word in words], dtype=np.int8)


def _sentence_starts(kinds: np.ndarray, line_starts: np.ndarray, possible: bool) -> np.ndarray:
    """Where sentences' first words are. `possible` adds the words after any colon or opening quote."""
    padded = np.append(kinds, np.int8(_WORD))
    marks = np.flatnonzero(kinds)
    kind, following = padded[marks], padded[marks + 1]
    ends = (kind == _STOP) | ((kind == _EXCLAMATION) & (following != _CLOSING))  # "Why?" he asked.
    ends |= (kind == _COLON) | (kind == _OPENING) if possible else (kind == _COLON) & (following == _OPENING)
    starts = np.concatenate([line_starts, marks[ends] + 1])
    for _ in range(_MOST_SKIPPED):
        starts += padded[starts] >= _SKIPPED
    return starts[starts < len(kinds)]


def _starts_in_line(tokens: Sequence[str], possible: bool) -> list[int]:
    return _sentence_starts(_kinds(tokens), np.zeros(1, dtype=np.int64), possible).tolist()


def _starts_in_text(text: Ragged, vocabulary: Vocabulary, possible: bool) -> np.ndarray:
    kinds = np.zeros(len(vocabulary), dtype=np.int8)
    kinds[vocabulary.encode(_KINDS)] = list(_KINDS.values())
    return _sentence_starts(kinds[text.values], text.offsets[:-1], possible)


def _has_inner_capital(word: str) -> bool:
    return word[1:] != word[1:].lower()


class Truecaser:
    """`forms` are the known words. Of those that differ only in case, the usual one comes last."""

    def __init__(self, forms: list[str]) -> None:
        self.forms = forms

    @cached_property
    def _usual(self) -> dict[str, str]:
        return dict(zip(map(str.lower, self.forms), self.forms, strict=True))

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.forms)

    @classmethod
    def learn(
        cls, blocks: Iterable[Ragged], vocabulary: Vocabulary, *, first_words: bool = True
    ) -> Truecaser:
        """Rank words by their count inside sentences. `first_words` keeps those never seen there."""
        anywhere, inside = np.zeros((2, len(vocabulary)), dtype=np.int64)
        for block in blocks:
            found = np.bincount(block.values, minlength=len(vocabulary))
            anywhere += found
            inside += found
            is_first = np.zeros(len(block.values), dtype=bool)
            is_first[_starts_in_text(block, vocabulary, possible=True)] = True
            np.subtract.at(inside, block.values[is_first], 1)
        ids = np.flatnonzero(anywhere if first_words else inside)
        counts = inside[ids]
        words = vocabulary.decode(ids.tolist())
        # However common WHO and IT are, "Who" and "It" do not mean them.
        ordinary = np.array([len(word) == 1 or not word.isupper() for word in words], dtype=bool)
        return cls([words[at] for at in np.lexsort((-ids, counts, ordinary, counts > 0)).tolist()])

    def limited_to(self, vocabulary: Vocabulary) -> Truecaser:
        return Truecaser([form for form in self.forms if form in vocabulary.ids])

    def to_array(self) -> np.ndarray:
        return words_to_array(self.forms)

    @classmethod
    def from_array(cls, array: np.ndarray) -> Truecaser:
        return cls(words_from_array(array))

    def knows(self, word: str) -> bool:
        """Whether training saw the word, in whichever case."""
        return word.lower() in self._usual

    def usual(self, word: str) -> str:
        return self._usual.get(word.lower(), word)

    def _as_first_word(self, word: str) -> str:
        return word if _has_inner_capital(word) or is_address(word) else self.usual(word)

    def truecase(self, tokens: Sequence[str], *, source: bool = False) -> list[str]:
        """Only first words change. In a target, one that may or may not start a sentence is left alone."""
        result = list(tokens)
        for at in _starts_in_line(tokens, possible=source):
            result[at] = self._as_first_word(tokens[at])
        return result

    def truecase_text(self, text: Ragged, vocabulary: Vocabulary, *, source: bool = False) -> Ragged:
        """`truecase` for every row."""
        starts = _starts_in_text(text, vocabulary, possible=source)
        first_words, places = np.unique(text.values[starts], return_inverse=True)
        changed = [
            vocabulary.add(self._as_first_word(word)) for word in vocabulary.decode(first_words.tolist())
        ]
        values = text.values.copy()
        values[starts] = np.array(changed, dtype=np.int32)[places]
        return Ragged(values, text.offsets)

    def recaser(self, vocabulary: Vocabulary) -> Callable[[Ragged], Ragged]:
        """What gives every word of lowercased text its usual case."""
        usual = [*range(RESERVED), *(vocabulary.add(self.usual(w)) for w in vocabulary.words[RESERVED:])]
        ids = np.array(usual, dtype=np.int32)
        return lambda text: Ragged(ids[text.values], text.offsets)


def detruecase(tokens: Sequence[str], *, first: bool = True) -> list[str]:
    """Capitalise each sentence; the line's first only with `first`. iPhone and addresses stay as they are."""
    result = list(tokens)
    for at in _starts_in_line(tokens, possible=False)[0 if first else 1 :]:
        word = tokens[at]
        if not (_has_inner_capital(word) or is_address(word)):
            result[at] = word[:1].title() + word[1:]
    return result
