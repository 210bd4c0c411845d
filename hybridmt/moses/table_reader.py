"""Reading phrase and reordering tables in Moses' text format."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from hybridmt.align.links import parse_links, unpack_link
from hybridmt.corpora.byte_lines import byte_line_blocks
from hybridmt.corpora.ngrams import MISSING, find_sorted, pack
from hybridmt.moses.escaping import unescape
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import progress
from hybridmt.smt.phrases.table import LOG_FLOOR, NO_REORDERING, ORIENTATIONS, PhrasePairs, PhraseTable
from hybridmt.smt.phrases.tries import number_rows
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.vocabulary import Vocabulary

Parsed = TypeVar("Parsed")
Column = Sequence[bytes]  # one field of many lines

_DIRECT_PROBABILITY = 2  # the column of p(e|f) among the usual four
_SEPARATOR, _FIELDS = b"|||", 5
_PHRASE_END = -1
_NO_COUNTS = (b"1",)


def read_tables(
    phrase_path: Path,
    reordering_path: Path | None,
    source_vocabulary: Vocabulary,
    target_vocabulary: Vocabulary,
    *,
    spell: Callable[[str], str] = unescape,
    width: int = 0,
    longest: int | None = None,
) -> PhraseTable:
    """Read a phrase table, and an msd-bidirectional-fe reordering table. Lines may come in any order.

    Their words go through `spell` and are added to the vocabularies. `width` is the number of scores to
    insist on, if any. Pairs with more than `longest` source words are left out.
    """
    parser = _Parser(source_vocabulary, target_vocabulary, spell, width)
    source_parts, target_parts, *parts = zip(*_blocks(phrase_path, parser.phrase_pairs), strict=True)
    source_words = Ragged.concatenate(source_parts)
    source_trie, _, sources = number_rows(source_words)
    target_trie, _, targets = number_rows(Ragged.concatenate(target_parts))
    scores, counts, links = map(np.concatenate, parts)

    reordering_rows = np.full(len(sources), NO_REORDERING, dtype=np.int32)
    if reordering_path:
        key_parts, row_parts = [], []
        for source, target, rows in _blocks(reordering_path, parser.orientations):
            key_parts.append(pack(source_trie.find(source), target_trie.find(target)))
            row_parts.append(rows)
        keys = np.concatenate(key_parts)
        by_key = np.argsort(keys)
        found = find_sorted(keys[by_key], pack(sources, targets))
        if (found == MISSING).all():
            raise UserError(f"{reordering_path} has no pair of {phrase_path}. Give tables of one model.")
        reordering_rows[found != MISSING] = np.concatenate(row_parts)[by_key[found[found != MISSING]]]

    order = np.lexsort((-scores[:, min(_DIRECT_PROBABILITY, scores.shape[1] - 1)], sources))
    if longest:
        order = order[source_words.lengths()[order] <= longest]
    return PhraseTable(
        source_trie,
        target_trie,
        offsets_of(np.bincount(sources[order], minlength=len(source_trie.keys))),
        PhrasePairs(*(column[order] for column in (targets, scores, counts, links, reordering_rows))),
        Ragged.from_rows(parser.link_sets),
        np.concatenate(parser.reordering),
    )


def _blocks(path: Path, parse: Callable[..., Parsed]) -> Iterator[Parsed]:
    """Parse `source ||| target ||| scores [||| links [||| counts ...]]`, many lines at a time."""

    def parse_lines(lines: list[bytes]) -> Parsed:
        columns = zip_longest([b""] * _FIELDS, *(line.split(_SEPARATOR) for line in lines), fillvalue=b"")
        return parse(*(next(columns)[1:] for _ in range(_FIELDS)))

    done, is_empty = 0, True
    with progress(f"Reading {path.name}") as advance:
        for block in byte_line_blocks(path):
            if lines := list(filter(bytes.strip, block)):
                try:
                    parsed = parse_lines(lines)
                except ValueError:
                    _name_the_line(path, block, done + 1, parse_lines)
                    raise
                yield parsed
                is_empty = False
            done += len(block)
            advance(len(block))
    if is_empty:
        raise UserError(f"{path} has no entries. Is it a whole Moses table?")


def _name_the_line(
    path: Path, lines: list[bytes], first: int, parse: Callable[[list[bytes]], object]
) -> None:
    for number, line in enumerate(lines, start=first):
        try:
            if line.strip():
                parse([line])
        except ValueError as error:
            cause = "a word is not UTF-8" if isinstance(error, UnicodeError) else error
            raise UserError(f"{path}, line {number}: {cause}. Is it a whole Moses table?") from error


class _Numbering(dict[bytes, int]):
    """Most words and link sets are repeats, so each text is parsed the first time only."""

    def __init__(self, add: Callable[[bytes], int]) -> None:
        super().__init__({_SEPARATOR: _PHRASE_END})
        self.add = add

    def __missing__(self, text: bytes) -> int:
        number = self[text] = self.add(text)
        return number

    def numbers(self, texts: Column) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, texts), dtype=np.int32, count=len(texts))


class _Pairs(NamedTuple):
    sources: Ragged
    targets: Ragged
    scores: np.ndarray
    counts: np.ndarray
    links: np.ndarray


class _Parser:
    """Turns columns into arrays. A fault in any line is a ValueError."""

    def __init__(
        self, source: Vocabulary, target: Vocabulary, spell: Callable[[str], str], width: int
    ) -> None:
        self.source_ids = _Numbering(lambda word: source.add(spell(word.decode())))
        self.target_ids = _Numbering(lambda word: target.add(spell(word.decode())))
        self.width = width
        self.link_ids = _Numbering(self._add_links)
        self.link_sets: list[list[int]] = []
        self.link_reach: list[tuple[int, int]] = []  # the last source and target word that each set links
        # Pairs with equal scores share a row, which lets the decoder recombine more.
        self.reordering_rows = {b"": NO_REORDERING}
        self.reordering = [np.zeros((1, 2 * ORIENTATIONS), dtype=np.float32)]

    def phrase_pairs(
        self, sources: Column, targets: Column, scores: Column, links: Column, counts: Column
    ) -> _Pairs:
        self.width = self.width or len(scores[0].split())
        pairs = _Pairs(
            scores=_log_scores(scores, self.width),
            sources=_phrases(sources, self.source_ids),
            targets=_phrases(targets, self.target_ids),
            counts=_numbers([(text.split()[2:] or _NO_COUNTS)[0] for text in counts]).astype(np.float32),
            links=self.link_ids.numbers(links),
        )
        used, places = np.unique(pairs.links, return_inverse=True)
        reach = np.array([self.link_reach[link_set] for link_set in used.tolist()])[places]
        if (reach >= np.column_stack([pairs.sources.lengths(), pairs.targets.lengths()])).any():
            raise ValueError("a word link points past the end of its phrase")
        return pairs

    def orientations(
        self, sources: Column, targets: Column, scores: Column, *_: Column
    ) -> tuple[Ragged, Ragged, np.ndarray]:
        rows = self.reordering_rows
        if new := [text for text in dict.fromkeys(scores) if not rows.get(text)]:
            self.reordering.append(_log_scores(new, 2 * ORIENTATIONS))
            rows.update(zip(new, range(len(rows), len(rows) + len(new)), strict=True))
        numbers = np.fromiter(map(rows.__getitem__, scores), dtype=np.int32, count=len(scores))
        return _phrases(sources, self.source_ids), _phrases(targets, self.target_ids), numbers

    def _add_links(self, text: bytes) -> int:
        try:
            links = parse_links([text.decode()]).values.tolist()
        except UserError as error:
            raise ValueError("its word links are not of the form i-j") from error
        positions = [(0, 0), *map(unpack_link, links)]
        self.link_sets.append(links)
        self.link_reach.append((max(at for at, _ in positions), max(at for _, at in positions)))
        return len(self.link_sets) - 1


def _phrases(column: Column, ids: _Numbering) -> Ragged:
    words = ids.numbers(b" ||| ".join([*column, b""]).split())
    lengths = np.diff(np.flatnonzero(words == _PHRASE_END), prepend=-1) - 1
    if not lengths.all():
        raise ValueError("a phrase is empty")
    return Ragged(words[words != _PHRASE_END], offsets_of(lengths))


def _numbers(texts: Column) -> np.ndarray:
    try:
        numbers = np.fromiter(map(float, texts), dtype=np.float64, count=len(texts))
    except ValueError:
        numbers = np.array([math.nan])
    if not ((numbers >= 0) & (numbers <= np.finfo(np.float32).max)).all():
        raise ValueError("a score or count is negative or not a number")
    return numbers


def _log_scores(column: Column, width: int) -> np.ndarray:
    fields = b" ||| ".join([*column, b""]).split()
    if (
        not width
        or len(fields) != len(column) * (width + 1)
        or set(fields[width :: width + 1]) != {_SEPARATOR}
    ):
        raise ValueError(f"{len(fields) - 1} scores stand where {width or 'some'} belong")
    del fields[width :: width + 1]
    return np.log(np.maximum(_numbers(fields), math.exp(LOG_FLOOR))).astype(np.float32).reshape(-1, width)
