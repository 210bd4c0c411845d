"""What can be seen of a pair without knowing either language."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

# Scripts without spaces count a word for every two letters.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED_LETTER = regex.compile(_UNSPACED)
_WORD = regex.compile(rf"(?V1){_UNSPACED}{{1,2}}|[[\p{{L}}\p{{M}}]--{_UNSPACED}]+")
_ADDRESS = regex.compile(r"(?:https?://|www\.)[!-~]+|<[^<>]{1,200}>")
_NUMBER = regex.compile(r"\d+(?:[ .,'’٬]\d{3}(?!\d))*")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…][\s\p{Pe}\p{Quotation_Mark}]*$")
_SEPARATOR = regex.compile(r"[|•©►→]| (?:[>·]|::) ")
_LENGTH_PADDING = 10  # characters; the ratio of two short lines says little


class Lines(NamedTuple):
    source: Sequence[str]
    target: Sequence[str]

    def take(self, rows: np.ndarray) -> "Lines":
        return Lines(*([side[row] for row in rows.tolist()] for side in self))


class Surface(NamedTuple):
    """Each array is indexed by side, then pair."""

    characters: np.ndarray
    letters: np.ndarray
    words: np.ndarray
    own_letters: np.ndarray  # in words that the other side lacks
    numbers: np.ndarray
    own_numbers: np.ndarray
    ends_sentence: np.ndarray
    starts_small: np.ndarray
    separators: np.ndarray  # such as menus and page titles have
    # Hashes, which hold within one process.
    line: np.ndarray
    template: np.ndarray  # of the words alone

    def log_ratio(self) -> np.ndarray:
        source, target = np.log(self.characters + _LENGTH_PADDING)
        return source - target


def words_of(line: str) -> list[str]:
    """The runs of letters outside addresses and tags, in small letters."""
    return _WORD.findall(_ADDRESS.sub(" ", line).lower())


def is_unspaced(line: str) -> bool:
    return 2 * len(_UNSPACED_LETTER.findall(line)) > len(line)


def word_count(line: str) -> int:
    return len(words_of(line) if is_unspaced(line) else line.split())


def numbers_of(line: str) -> set[str]:
    """Without separators and outer zeros, so that 1.500, 1,500 and 15 hundred agree, in any script."""
    found = ("".join(str(unicodedata.decimal(c, "")) for c in number) for number in _NUMBER.findall(line))
    return {digits.strip("0") for digits in found} - {""}


def _describe(pair: tuple[str, str]) -> list[int]:
    words, numbers = list(map(words_of, pair)), list(map(numbers_of, pair))
    row: list[int] = []
    for side, line in enumerate(pair):
        others = set(words[1 - side])
        row += (
            len(line),
            sum(map(len, words[side])),
            len(words[side]),
            sum([len(word) for word in words[side] if word not in others]),
            len(numbers[side]),
            len(numbers[side] - numbers[1 - side]),
            _SENTENCE_END.search(line[-6:]) is not None,
            line[:1].islower(),
            len(_SEPARATOR.findall(line)),
            hash(line),
            hash(tuple(words[side])),
        )
    return row


def describe(lines: Lines) -> Surface:
    fields = len(Surface._fields)
    rows = np.fromiter(map(_describe, zip(*lines, strict=True)), dtype=np.dtype((np.int64, 2 * fields)))
    return Surface(*rows.reshape(-1, 2, fields).transpose(2, 1, 0))


def surface_faults(surface: Surface, usual_ratio: float) -> np.ndarray:
    """[pair, measure], where higher is worse."""
    excess = surface.log_ratio() - usual_ratio
    # As in Gale and Church (1993), a ratio is more telling when the lines are long.
    scaled = excess * np.sqrt(surface.characters.mean(axis=0))
    differences = [np.not_equal(*signs) for signs in (surface.ends_sentence, surface.starts_small)]
    return np.column_stack([excess, -excess, np.abs(excess), np.abs(scaled), *differences])
