"""Reading ARPA files."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.core.checks import LARGEST_SCORE
from hybridmt.corpora.byte_lines import byte_line_blocks
from hybridmt.corpora.lines import open_bytes, reporting_damage
from hybridmt.corpora.ngrams import MISSING, ROOT, Trie, pack, run_starts
from hybridmt.lm.arpa_lines import NO_WORDS, HashIndex, parse_lines
from hybridmt.lm.arpa_writer import MARKER_LOOKALIKE
from hybridmt.lm.ngrams import NGrams
from hybridmt.lm.storage import MAGIC
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import thread_map
from hybridmt.runtime.progress import progress
from hybridmt.text.ragged import offsets_of
from hybridmt.text.vocabulary import END, MARKERS, START, UNKNOWN, Vocabulary

_BATCH_LINES = 1 << 16
_UNSTATED_UNKNOWN = -100.0  # what KenLM gives <unk> where the file has none
_TELLING_BYTES = 256
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_OTHER_FORMATS: dict[bytes | tuple[bytes, ...], str] = {
    MAGIC: "in the mapped format of `lm train`",
    b"mmap lm ": "a KenLM binary",
    b"SRILM_BINARY": "an SRILM binary",
    (b"blmt", b"Qblmt"): "an IRSTLM binary",
    (b"iARPA", b"qARPA"): "in IRSTLM's own text format",
}


def read_arpa(path: Path, vocabulary: Vocabulary, threads: int = 1) -> NGrams:
    """Read a model, plain or compressed. Its words are added to `vocabulary`, whose ids it uses."""
    try:
        return _Reader(chain.from_iterable(byte_line_blocks(path)), vocabulary).read(threads)
    except ValueError as error:
        cause = "a word is not UTF-8" if isinstance(error, UnicodeError) else str(error)[:200]
        raise UserError(f"{path} is not a whole ARPA file: {cause}. Copy or train it again.") from error


def other_format(path: Path) -> str | None:
    """What the file is, if its first bytes show it to be a language model in a format other than ARPA."""
    with open_bytes(path) as file, reporting_damage(path):
        start = file.read(_TELLING_BYTES)
    named = (name for magic, name in _OTHER_FORMATS.items() if start.lstrip().startswith(magic))
    return next(named, "a binary file" if b"\0" in start and start[:2] not in _UTF16_MARKS else None)


class _Level(NamedTuple):
    keys: np.ndarray
    log_probs: np.ndarray
    backoffs: np.ndarray


class _Reader:
    def __init__(self, lines: Iterator[bytes], vocabulary: Vocabulary) -> None:
        self.lines = filter(bytes.strip, lines)
        self.vocabulary = vocabulary
        self.words = self.contexts = HashIndex(np.array([NO_WORDS]), np.array([ROOT]))

    def read(self, threads: int) -> NGrams:
        sizes = self._header()
        levels = [_Level(Trie.from_levels([]).keys, *np.zeros((2, 1), dtype=np.float32))]
        with progress("Reading the ARPA file", sum(sizes)) as advance:
            for length, size in enumerate(sizes, start=1):
                # Unigrams add to the vocabulary, in order.
                parse, parts = partial(self._entries, length), []
                for part in thread_map(parse, self._batches(length, size), threads if length > 1 else 1):
                    parts.append(part)
                    advance(len(part[0]))
                *columns, hashes = map(np.concatenate, zip(*parts, strict=True))
                del parts
                if length == 1:
                    self.words = HashIndex(hashes, columns[0])
                level, nodes = _sorted_level(length, *columns)
                if length < len(sizes):
                    self.contexts = HashIndex(
                        hashes, nodes[: len(hashes)] + sum(len(each.keys) for each in levels)
                    )
                levels.append(level)
                heading = b"\\end\\" if length == len(sizes) else b"\\%d-grams:" % (length + 1)
                if next(self.lines, b"").strip() != heading:
                    raise ValueError(
                        f"{heading.decode()} does not follow the {size} {length}-grams it states"
                    )
        keys, log_probs, backoffs = map(np.concatenate, zip(*levels, strict=True))
        return NGrams(Trie(keys), offsets_of([len(level.keys) for level in levels])[1:], log_probs, backoffs)

    def _header(self) -> list[int]:
        """How many n-grams of each length follow. Reads up to the heading of the unigrams."""
        for line in map(bytes.strip, islice(self.lines, 1000)):
            if line in (b"iARPA", b"qARPA"):  # these look alike, but their numbers mean something else
                raise ValueError(f"it is in IRSTLM's {line.decode()} format")
            if line.endswith(b"\\data\\"):
                break
        else:
            raise ValueError("it does not begin with \\data\\")
        sizes: list[int] = []
        while stated := re.fullmatch(rb"ngram\s+\d+\s*=\s*(\d+)", line := next(self.lines, b"").strip()):
            sizes.append(int(stated[1]))
        if not sizes or line != b"\\1-grams:":
            raise ValueError("its header is damaged")
        return sizes

    def _batches(self, length: int, size: int) -> Iterator[list[bytes]]:
        for done in range(0, max(size, 1), _BATCH_LINES):
            lines = list(islice(self.lines, count := min(_BATCH_LINES, size - done)))
            if len(lines) < count:
                raise ValueError(f"its {length}-grams are fewer than it states")
            yield lines

    def _entries(self, length: int, lines: list[bytes]) -> tuple[np.ndarray, ...]:
        """The trie keys, log probabilities, back-off weights and hashes of the n-grams on these lines."""
        if (entries := parse_lines(lines, length)) is None:
            raise ValueError(f"its {length}-grams are fewer than it states, or one has the wrong fields")
        if not ((entries.log_probs <= 0).all() and (entries.backoffs < LARGEST_SCORE).all()):
            raise ValueError(f"a {length}-gram has an impossible probability")
        if length == 1:
            words = np.array([self._add_word(line.split()[1].decode()) for line in lines], dtype=np.int32)
        elif MISSING in (words := self.words.find(entries.last_words)):
            raise ValueError(f"{lines[words.argmin()].split()[length].decode()!r} is not among the 1-grams")
        if MISSING in (contexts := self.contexts.find(entries.contexts)):
            raise ValueError(f"the context of a {length}-gram is not among the {length - 1}-grams")
        return (
            pack(contexts, words),
            np.maximum(entries.log_probs, -99),
            np.maximum(entries.backoffs, -99),
            entries.ngrams,
        )

    def _add_word(self, word: str) -> int:
        if word in MARKERS:
            return MARKERS.index(word)
        return self.vocabulary.add(word[1:] if MARKER_LOOKALIKE.fullmatch(word) else word)


def _sorted_level(
    length: int, keys: np.ndarray, log_probs: np.ndarray, backoffs: np.ndarray
) -> tuple[_Level, np.ndarray]:
    """The n-grams in the order of the trie, and each one's place in it."""
    if length == 1:
        if START not in keys or END not in keys:
            raise ValueError("it lacks <s> or </s>")
        if UNKNOWN not in keys:
            keys = np.append(keys, UNKNOWN)
            log_probs = np.append(log_probs, np.float32(_UNSTATED_UNKNOWN))
            backoffs = np.append(backoffs, np.float32(0))
    order = np.argsort(keys)
    level, places = (
        _Level(keys[order], log_probs[order], backoffs[order]),
        np.empty(len(keys), dtype=np.int32),
    )
    if not run_starts(level.keys).all():
        raise ValueError(f"a {length}-gram stands twice")
    places[order] = np.arange(len(keys))
    return level, places
