"""Words and their ids."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count, filterfalse

import numpy as np

UNKNOWN, START, END = 0, 1, 2
MARKERS = ("<unk>", "<s>", "</s>")
# Stand-ins for protected text. They are Unicode noncharacters, which are meant for a program's own use.
PLACEHOLDERS = tuple(chr(code) for code in range(0xFDD0, 0xFDF0))
RESERVED = len(MARKERS) + len(PLACEHOLDERS)


def words_to_array(words: Iterable[str]) -> np.ndarray:
    """The stored form of a word list: UTF-8 bytes, with a line feed after each word."""
    return np.frombuffer("\n".join([*words, ""]).encode(), dtype=np.uint8)


def words_from_array(array: np.ndarray) -> list[str]:
    return array.tobytes().decode().split("\n")[:-1]


class Vocabulary:
    """Ids count up in order of first appearance, after the reserved ones.

    No string leads to a marker's id: a literal `<s>` in the text is a word like any other.
    """

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words: list[str] = [*MARKERS, *PLACEHOLDERS, *words]

    @cached_property
    def ids(self) -> dict[str, int]:
        """Made at first use: it takes more memory than the words, and most stages never need it."""
        return dict(zip(self.words[len(MARKERS) :], count(len(MARKERS))))

    def __len__(self) -> int:
        return len(self.words)

    def add(self, word: str) -> int:
        """The word's id, which is new if the word is."""
        word_id = self.ids.setdefault(word, len(self.words))
        if word_id == len(self.words):
            self.words.append(word)
        return word_id

    def add_all(self, words: Sequence[str]) -> list[int]:
        """`add` for many words, no two of them alike."""
        new = list(filterfalse(self.ids.__contains__, words))
        self.ids.update(zip(new, count(len(self.words))))
        self.words += new
        return list(map(self.ids.__getitem__, words))

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.words[word_id] for word_id in ids]

    def to_array(self) -> np.ndarray:
        """The words after the reserved ones."""
        return words_to_array(self.words[RESERVED:])

    @classmethod
    def from_array(cls, array: np.ndarray) -> Vocabulary:
        return cls(words_from_array(array))
