"""Bytes to rows of words, each word a 64-bit hash of its lowercased form, so that no vocabulary is shared.

A kernel cuts the text at spaces and numbers the distinct pieces. Only those are ever strings.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hybridmt.runtime.hashing import home_slot, mix, next_slot
from hybridmt.runtime.kernels import inlined, kernel
from hybridmt.selection.spans import LINE_FEED, Span, refuse
from hybridmt.text.normalizing import normalize
from hybridmt.text.ragged import Ragged
from hybridmt.text.tokenizer import LINE_END, Tokenizer, chunks

_SPACE, _STOP, _DELETE = 0x20, 0x2E, 0x7F
_FNV_PRIME = 0x100000001B3
_FIRST_SLOTS = 1 << 19


class _Pieces(NamedTuple):
    rows: Ragged  # the numbers of each line's pieces
    line_starts: np.ndarray
    hashes: np.ndarray  # of each distinct piece
    text: np.ndarray  # each distinct piece on a line


@inlined
def _may_end_in_stop(data: np.ndarray, start: int, end: int) -> bool:
    """Whether a piece ends in a full stop, or in what may be an ellipsis or hide a stop by being unseen."""
    last = data[end - 1]
    if last < 0x80:
        return last <= _SPACE or last in (_STOP, _DELETE)
    if end - start >= 3 and (data[end - 3] == 0xE2 or data[end - 3] == 0xEF):
        return True
    return end - start >= 2 and data[end - 2] == 0xC2


@kernel
def _number_pieces(data: np.ndarray, raw: bool, table: np.ndarray, out: _Pieces) -> tuple[int, int]:
    """Returns the number of distinct pieces and the size of their text, or -1 if `table` is too small."""
    numbers, offsets, hashes, text = out.rows.values, out.rows.offsets, out.hashes, out.text
    count = distinct = written = line = start = hashed = 0
    for place in range(len(data)):
        byte = data[place]
        # What a full stop means depends on the next word, so raw text is not cut after one.
        if byte != LINE_FEED and (
            byte != _SPACE or (raw and place > start and _may_end_in_stop(data, start, place))
        ):
            hashed = (hashed ^ (byte + 1)) * _FNV_PRIME
            continue
        if place > start:
            hashed = mix(hashed, place - start)
            slot = home_slot(hashed, len(table))
            while table[slot] and hashes[table[slot] - 1] != hashed:
                slot = next_slot(slot, len(table))
            if not table[slot]:
                if distinct == len(hashes):
                    return -1, 0
                hashes[distinct] = hashed
                distinct += 1
                table[slot] = distinct
                for at in range(start, place):
                    text[written + at - start] = data[at]
                written += place - start + 1
                text[written - 1] = LINE_FEED
            numbers[count] = table[slot] - 1
            count += 1
        start, hashed = place + 1, 0
        if byte == LINE_FEED:
            line += 1
            offsets[line], out.line_starts[line] = count, start
    return distinct, written


def _cut(data: np.ndarray, raw: bool = False) -> _Pieces:
    """`data` ends with a line feed."""
    lines = np.count_nonzero(data == LINE_FEED)
    slots = min(_FIRST_SLOTS, len(data) + 2)
    while True:
        rows = Ragged(np.empty(len(data) // 2, dtype=np.int32), np.zeros(lines + 1, dtype=np.int64))
        out = _Pieces(rows, rows.offsets.copy(), np.empty(slots // 2, dtype=np.int64), np.empty_like(data))
        distinct, written = _number_pieces(data, raw, np.zeros(slots, dtype=np.int32), out)
        if distinct >= 0:
            rows = Ragged(rows.values[: rows.offsets[-1]], rows.offsets)
            return _Pieces(rows, out.line_starts, out.hashes[:distinct], out.text[:written])
        slots *= 4


def _hash_words(text: str) -> Ragged:
    """The words of lines that each end with a line feed, and have only spaces between their words."""
    pieces = _cut(np.frombuffer(bytearray(text.lower().encode()), dtype=np.uint8))
    return Ragged(pieces.hashes[pieces.rows.values], pieces.rows.offsets)


def _tokenized(lines: list[str], tokenizer: Tokenizer | None) -> str:
    if tokenizer is None:
        return "\n".join([*map(normalize, lines), ""])
    tokens = []
    for chunk in chunks(lines):
        tokens += tokenizer.tokenize_chunk(chunk)
        if chunk[-1] == LINE_END:
            tokens.append(LINE_END)
    return " ".join(tokens)


@kernel
def _expand(rows: Ragged, order: np.ndarray, words: Ragged, out: Ragged) -> None:
    """Put each piece's words in its place. The offsets are right even if the values do not fit."""
    count = 0
    for number in range(len(order)):
        for place in range(rows.offsets[order[number]], rows.offsets[order[number] + 1]):
            piece = rows.values[place]
            for at in range(words.offsets[piece], words.offsets[piece + 1]):
                if count < len(out.values):
                    out.values[count] = words.values[at]
                count += 1
        out.offsets[number + 1] = count


class Text(NamedTuple):
    """A run of lines that is small enough to hold."""

    span: Span
    language: str | None  # None if the text is tokenised

    def words(self, order: np.ndarray | None = None) -> tuple[Ragged, np.ndarray]:
        """The lines' words, in `order`, which names each row once; and where in the span each line starts."""
        pieces = _cut(self.span.read(), raw=self.language is not None)
        if pieces.rows.row_count != self.span.row_count:
            refuse(self.span.origin)
        try:
            distinct = str(pieces.text.data, "utf-8").split("\n")[:-1]
        except UnicodeDecodeError:
            refuse(self.span.origin)
        words = _hash_words(_tokenized(distinct, Tokenizer(self.language) if self.language else None))
        order = np.arange(self.span.row_count) if order is None else order
        size, offsets = 2 * len(pieces.rows.values), np.zeros_like(pieces.rows.offsets)
        while True:
            values = np.empty(size, dtype=np.int64)
            _expand(pieces.rows, order, words, Ragged(values, offsets))
            if offsets[-1] <= size:
                return Ragged(values[: offsets[-1]], offsets), pieces.line_starts
            size = int(offsets[-1])


def texts_of(spans: Iterable[Span], language: str | None) -> list[Text]:
    return [Text(span, language) for span in spans]


def all_words(texts: Iterable[Text]) -> Ragged:
    return Ragged.concatenate(text.words()[0] for text in texts)
