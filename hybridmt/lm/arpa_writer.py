"""Writing ARPA files."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from hybridmt.lm.ngrams import NGrams
from hybridmt.runtime.files import writing_bytes
from hybridmt.runtime.kernels import inner, kernel
from hybridmt.runtime.parallel import shard_ranges, thread_map
from hybridmt.runtime.progress import progress
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.vocabulary import MARKERS, Vocabulary

_SHARD_NGRAMS = 1 << 16
_DECIMALS = 6
_LINE_BYTES_BESIDE_WORDS = 48
_TAB, _LINE_FEED, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"

# A word of the text that looks like a marker gets one more backslash in front, and the reader takes it off.
MARKER_LOOKALIKE = re.compile(r"\\*(?:<s>|</s>|<unk>)")


def arpa_spelling(word: str) -> str:
    return "\\" + word if MARKER_LOOKALIKE.fullmatch(word) else word


def write_arpa(path: Path, ngrams: NGrams, vocabulary: Vocabulary, threads: int = 1) -> None:
    """Write the model, compressed if the name says so."""
    words = [word.encode() for word in (*MARKERS, *map(arpa_spelling, vocabulary.words[len(MARKERS) :]))]
    spellings = Ragged(np.frombuffer(b"".join(words), dtype=np.uint8), offsets_of(list(map(len, words))))
    lengths = range(1, ngrams.order + 1)
    with (
        writing_bytes(path) as file,
        progress("Writing the ARPA file", len(ngrams.log_probs)) as advance,
    ):
        file.write(b"\\data\\\n")
        file.writelines(b"ngram %d=%d\n" % (length, len(ngrams.level(length))) for length in lengths)
        for length in lengths:
            file.write(b"\n\\%d-grams:\n" % length)
            shards = [
                ngrams.level(length)[s.start : s.stop]
                for s in shard_ranges(len(ngrams.level(length)), _SHARD_NGRAMS)
            ]
            for shard, text in zip(
                shards, thread_map(partial(_lines, ngrams, spellings, length), shards, threads), strict=True
            ):
                file.write(text.data)
                advance(len(shard))
        file.write(b"\n\\end\\\n")


def _lines(ngrams: NGrams, spellings: Ragged, length: int, nodes: range) -> np.ndarray:
    words = np.empty((len(nodes), length), dtype=np.int32)
    keys = ngrams.trie.keys[nodes.start : nodes.stop]
    for column in reversed(range(length)):
        words[:, column] = keys
        keys = ngrams.trie.keys[keys >> 32]
    word_bytes = (spellings.offsets[words + 1] - spellings.offsets[words]).sum()
    text = np.empty(word_bytes + len(nodes) * _LINE_BYTES_BESIDE_WORDS, dtype=np.uint8)
    log_probs, backoffs = (values[nodes.start : nodes.stop] for values in (ngrams.log_probs, ngrams.backoffs))
    return text[: _put_lines(text, words, spellings, log_probs, backoffs, length < ngrams.order)]


@kernel
def _put_lines(
    text: np.ndarray,
    words: np.ndarray,
    spellings: Ragged,
    log_probs: np.ndarray,
    backoffs: np.ndarray,
    with_backoffs: bool,
) -> int:
    end = 0
    for row in range(len(words)):
        end = _put_number(text, end, log_probs[row])
        for column in range(words.shape[1]):
            text[end] = _SPACE if column else _TAB
            end += 1
            word = words[row, column]
            for position in range(spellings.offsets[word], spellings.offsets[word + 1]):
                text[end] = spellings.values[position]
                end += 1
        if with_backoffs:
            text[end] = _TAB
            end = _put_number(text, end + 1, backoffs[row])
        text[end] = _LINE_FEED
        end += 1
    return end


@inner
def _put_number(text: np.ndarray, end: int, number: float) -> int:
    """Append a number in fixed point. Anything beyond 99, as the logarithm of 0 is, becomes 99."""
    scaled = int(min(abs(float(number)), 99.0) * 10**_DECIMALS + 0.5)
    if number < 0 and scaled:
        text[end] = _MINUS
        end += 1
    point = end + (2 if scaled >= 10 ** (_DECIMALS + 1) else 1)
    text[point] = _POINT
    for position in range(point + _DECIMALS, end - 1, -1):
        if position != point:
            text[position] = _ZERO + scaled % 10
            scaled //= 10
    return point + _DECIMALS + 1
