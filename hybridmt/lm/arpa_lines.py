"""Taking the lines of an ARPA file apart. Words and n-grams are known by 64-bit hashes, as in KenLM."""

from typing import NamedTuple

import numpy as np

from hybridmt.corpora.ngrams import MISSING
from hybridmt.runtime.hashing import home_slot, mix, next_slot
from hybridmt.runtime.kernels import inlined, kernel

_TAB, _LINE_FEED, _RETURN, _SPACE, _MINUS, _POINT, _ZERO, _NINE = b"\t\n\r -.09"
_POWERS_OF_TEN = 10.0 ** np.arange(16)  # with more digits than these, division would not round rightly
_ENTRY = np.dtype([("hash", "<i8"), ("value", "<i4")], align=True)

NO_WORDS = 0  # the hash of a unigram's context


class Entries(NamedTuple):
    log_probs: np.ndarray
    backoffs: np.ndarray
    contexts: np.ndarray  # the hash of all words but the last
    last_words: np.ndarray  # the hash of the last, as a unigram
    ngrams: np.ndarray  # the hash of all


def parse_lines(lines: list[bytes], length: int) -> Entries | None:
    """None if a line does not have the fields of an n-gram of this length."""
    entries = Entries(*(np.zeros(len(lines), dtype) for dtype in (np.float32,) * 2 + (np.int64,) * 3))
    if not _parse(np.frombuffer(b"\n".join([*lines, b""]), dtype=np.uint8), length, entries):
        return None
    with np.errstate(over="ignore"):  # a number beyond float32 becomes infinite, and is judged as that
        for numbers, field in ((entries.log_probs, 0), (entries.backoffs, -1)):
            for row in np.flatnonzero(np.isnan(numbers)).tolist():
                numbers[row] = float(lines[row].split()[field])
    return entries


@inlined
def _is_space(byte: int) -> bool:
    return byte == _SPACE or _TAB <= byte <= _RETURN


@inlined
def _next_field(text: np.ndarray, at: int) -> int:
    """Where the next field starts, or the line ends."""
    while text[at] != _LINE_FEED and _is_space(text[at]):
        at += 1
    return at


@inlined
def _number(text: np.ndarray, at: int) -> tuple[float, int]:
    """The value of a plain decimal, or NaN for any other field; and where the field ends."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += sign < 0
    value, digits, point, is_plain = 0.0, 0, -1, True
    while not _is_space(text[at]):
        if _ZERO <= text[at] <= _NINE:
            value = 10 * value + (text[at] - _ZERO)
            digits += 1
        elif text[at] == _POINT and point < 0:
            point = digits
        else:
            is_plain = False
        at += 1
    if not (is_plain and 0 < digits < len(_POWERS_OF_TEN)):
        return np.nan, at
    return sign * value / _POWERS_OF_TEN[digits - point if point >= 0 else 0], at


@kernel
def _parse(text: np.ndarray, length: int, entries: Entries) -> bool:
    at = 0
    for row in range(len(entries.ngrams)):
        entries.log_probs[row], at = _number(text, _next_field(text, at))
        context = ngram = word = NO_WORDS
        for _ in range(length):
            at, word = _next_field(text, at), 0
            if text[at] == _LINE_FEED:
                return False
            while not _is_space(text[at]):
                word = mix(word, text[at])
                at += 1
            context, ngram = ngram, mix(mix(ngram, 0), word)
        entries.contexts[row], entries.ngrams[row] = context, ngram
        entries.last_words[row] = mix(mix(NO_WORDS, 0), word)
        at = _next_field(text, at)
        if text[at] != _LINE_FEED:
            entries.backoffs[row], at = _number(text, at)
            at = _next_field(text, at)
        if text[at] != _LINE_FEED:
            return False
        at += 1
    return True


class HashIndex:
    """From hashes to numbers that are not negative."""

    def __init__(self, hashes: np.ndarray, values: np.ndarray) -> None:
        self._table = np.zeros(2 * len(hashes) + 1, dtype=_ENTRY)
        self._table["value"] = MISSING
        _enter(self._table, hashes, values.astype(np.int32))

    def find(self, hashes: np.ndarray) -> np.ndarray:
        """Each hash's number, or MISSING."""
        values = np.empty(len(hashes), dtype=np.int32)
        _find(self._table, hashes, values)
        return values


@inlined
def _slot(table: np.ndarray, hashed: int) -> int:
    slot = home_slot(hashed, len(table))
    while table[slot]["hash"] != hashed and table[slot]["value"] != MISSING:
        slot = next_slot(slot, len(table))
    return slot


@kernel
def _enter(table: np.ndarray, hashes: np.ndarray, values: np.ndarray) -> None:
    for number in range(len(hashes)):
        entry = table[_slot(table, hashes[number])]
        entry["hash"], entry["value"] = hashes[number], values[number]


@kernel
def _find(table: np.ndarray, hashes: np.ndarray, values: np.ndarray) -> None:
    for number in range(len(hashes)):
        values[number] = table[_slot(table, hashes[number])]["value"]
