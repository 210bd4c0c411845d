"""Writing ARPA files."""

import re
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from hybridmt.lm.automaton import LanguageModel
from hybridmt.lm.listing import Block, levels_of, list_ngrams
from hybridmt.runtime.files import writing_bytes
from hybridmt.runtime.kernels import inlined, kernel
from hybridmt.runtime.parallel import thread_map
from hybridmt.runtime.progress import progress
from hybridmt.runtime.simd import COPIED_BYTES, copy_bytes
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.vocabulary import MARKERS, Vocabulary

_MOST_THREADS = 4  # one thread lists and writes, and cannot feed more
_DECIMALS = 6
_TEN = np.uint32(10)
_LINE_BYTES_BESIDE_WORDS = 24 + COPIED_BYTES
_TAB, _LINE_FEED, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"

# A word of the text that looks like a marker gets one more backslash in front, and the reader takes it off.
MARKER_LOOKALIKE = re.compile(r"\\*(?:<s>|</s>|<unk>)")


def arpa_spelling(word: str) -> str:
    return "\\" + word if MARKER_LOOKALIKE.fullmatch(word) else word


def write_arpa(
    path: Path, model: LanguageModel, vocabulary: Vocabulary, threads: int = 1, least_order: int = 1
) -> list[int]:
    """Write the model, compressed if the name says so, and return how many n-grams of each length it has."""
    words = [word.encode() for word in (*MARKERS, *map(arpa_spelling, vocabulary.words[len(MARKERS) :]))]
    text = np.frombuffer(b"".join([*words, bytes(COPIED_BYTES)]), dtype=np.uint8)
    spellings = Ragged(text, offsets_of(list(map(len, words))))
    del words
    levels = levels_of(model, least_order)
    sizes = [level.size for level in levels]
    with (
        writing_bytes(path) as file,
        progress("Writing the ARPA file", sum(sizes)) as advance,
        closing(list_ngrams(model, levels)) as blocks,
    ):
        file.write(b"\\data\\\n")
        file.writelines(b"ngram %d=%d\n" % stated for stated in enumerate(sizes, start=1))
        headings = [b"\n\\%d-grams:\n" % length for length in range(1, len(sizes) + 1)]
        begun = 0
        for (count, length), lines in thread_map(
            partial(_lines, spellings, len(sizes)), blocks, min(threads, _MOST_THREADS)
        ):
            file.writelines(headings[begun:length])
            file.write(lines.data)
            begun = length
            advance(count)
        file.writelines([*headings[begun:], b"\n\\end\\\n"])
    return sizes


def _lines(spellings: Ragged, order: int, block: Block) -> tuple[tuple[int, ...], np.ndarray]:
    """The shape of the block's words, and its text."""
    count, length = block.words.shape
    room = _spelt_length(block.words, spellings.offsets) + count * (length + _LINE_BYTES_BESIDE_WORDS)
    text = np.empty(room, dtype=np.uint8)
    return block.words.shape, text[: _put_lines(text, block, spellings, length < order)]


@kernel
def _spelt_length(words: np.ndarray, offsets: np.ndarray) -> int:
    total = 0
    for row in range(len(words)):
        for column in range(words.shape[1]):
            total += offsets[words[row, column] + 1] - offsets[words[row, column]]
    return total


@kernel
def _put_lines(text: np.ndarray, block: Block, spellings: Ragged, with_backoffs: bool) -> int:
    end = 0
    for row in range(len(block.words)):
        end = _put_number(text, end, block.log_probs[row])
        for column in range(block.words.shape[1]):
            text[end] = _SPACE if column else _TAB
            word = block.words[row, column]
            start, size = spellings.offsets[word], spellings.offsets[word + 1] - spellings.offsets[word]
            for done in range(0, size, COPIED_BYTES):  # what is copied too much is overwritten next
                copy_bytes(text, end + 1 + done, spellings.values, start + done)
            end += 1 + size
        if with_backoffs:
            text[end] = _TAB
            end = _put_number(text, end + 1, block.backoffs[row])
        text[end] = _LINE_FEED
        end += 1
    return end


@inlined
def _put_number(text: np.ndarray, end: int, number: float) -> int:
    """Append a number in fixed point. Anything beyond 99, as the logarithm of 0 is, becomes 99."""
    scaled = np.uint32(min(abs(np.float64(number)), 99.0) * 10**_DECIMALS + 0.5)
    text[end] = _MINUS
    end += int(number < 0 and scaled > 0)
    text[end] = _ZERO + scaled // 10 ** (_DECIMALS + 1)
    end += int(scaled >= 10 ** (_DECIMALS + 1))
    for place in range(_DECIMALS):
        text[np.uint64(end + 1 + _DECIMALS - place)] = _ZERO + scaled % _TEN
        scaled //= _TEN
    text[end], text[end + 1] = _ZERO + scaled % _TEN, _POINT
    return end + 2 + _DECIMALS
