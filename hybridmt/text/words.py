"""Words with their places in raw text, and finding the words that translate a phrase."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import regex

from hybridmt.text.protected import Item
from hybridmt.text.spacing import UNSPACED_LETTERS

SPACED_LETTER = rf"[^\W{UNSPACED_LETTERS}]"
_WORD = regex.compile(rf"{SPACED_LETTER}+|\S\p{{M}}*")
word_texts = _WORD.findall  # those of `split_words`, without their places
is_spaced_letter = regex.compile(SPACED_LETTER).match  # or digit
has_letter = regex.compile(r"\p{L}").search

_REACH = 40  # words on either side of the expected place
_DISTANCE_COST = 0.25  # for being a whole sentence away from the expected place
_LENGTH_COST = 0.04  # for each word more or fewer than expected


class Word(NamedTuple):
    """A run of letters and digits, or one other character. In Chinese and its like, each character."""

    start: int
    end: int
    text: str
    is_protected: bool = False


def split_words(text: str, items: Iterable[Item] = ()) -> list[Word]:
    """Each of the text's protected `items` is one word."""

    def between(start: int, end: int) -> list[Word]:
        return [Word(match.start(), match.end(), match[0]) for match in _WORD.finditer(text, start, end)]

    words, at = [], 0
    for item in items:
        words += [*between(at, item.start), Word(item.start, item.end, item.text, is_protected=True)]
        at = item.end
    return words + between(at, len(text))


def _bare_words(text: str) -> list[str]:
    return [word.text.lower() for word in split_words(text) if word.text[0].isalnum()]


def likeness(first: str, second: str) -> float:
    """From 0 to 1, by spelling. Case, punctuation and the order of words do not count."""
    from rapidfuzz.fuzz import token_sort_ratio

    return token_sort_ratio(" ".join(_bare_words(first)), " ".join(_bare_words(second))) / 100


class Located(NamedTuple):
    words: range
    likeness: float  # from 0 to 1


def locate(
    phrase: str, words: Sequence[str], middle: float, length: float, allowed: Callable[[range], bool]
) -> Located | None:
    """The allowed run of `words` that is most like `phrase`, a translation made without context.

    The run is expected to have about `length` words and its middle at word number `middle`.
    """
    from rapidfuzz.fuzz import token_sort_ratio

    wanted = _bare_words(phrase)
    places = range(max(int(middle - length / 2) - _REACH, 0), min(int(middle + length) + _REACH, len(words)))
    real = [at for at in places if words[at][:1].isalnum()]
    spelt, phrase = [words[at].lower() for at in real], " ".join(wanted)
    sizes = {size + step for size in (len(wanted), round(length)) for step in range(-2, 3)}
    best, best_merit = None, float("-inf")
    for size in sorted(size for size in sizes | {1} if size > 0):
        for first in range(len(real) - size + 1):
            run = range(real[first], real[first + size - 1] + 1)
            alike = token_sort_ratio(phrase, " ".join(spelt[first : first + size])) / 100
            distance = abs((run.start + run.stop) / 2 - middle) / len(words)
            merit = alike - _DISTANCE_COST * distance - _LENGTH_COST * abs(size - length) / length**0.5
            if merit > best_merit and allowed(run):
                best, best_merit = Located(run, alike), merit
    return best
