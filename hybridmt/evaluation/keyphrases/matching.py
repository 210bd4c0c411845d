"""Finding key phrases in translations, and the F1 that follows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from hybridmt.evaluation.keyphrases.words import ATOM, WORD, Span, is_word_boundary
from hybridmt.evaluation.statistics import ratio
from hybridmt.text.normalizing import normalize

GAP = ".*?"


class Match(NamedTuple):
    """One occurrence of a phrase: its number, and where its literal pieces lie in the normalised line."""

    phrase: int
    spans: list[Span]


def _literal_pieces(phrase: str) -> list[str]:
    """The text around the gaps. The spaces beside a gap are part of it; a gap at either end means nothing."""
    pieces = [piece for piece in phrase.split(GAP) if piece.strip()]
    if pieces:
        pieces[0] = pieces[0].lstrip()
        pieces[-1] = pieces[-1].rstrip()
    return pieces


def _find_piece(piece: str, line: str, start: int) -> int:
    start = line.find(piece, start)
    while start >= 0 and not (is_word_boundary(line, start) and is_word_boundary(line, start + len(piece))):
        start = line.find(piece, start + 1)
    return start


def _occurrences(pieces: Sequence[str], line: str) -> Iterator[list[Span]]:
    """What a regular expression with lazy gaps would find, without its backtracking."""
    end = 0
    while pieces:
        spans = []
        for piece in pieces:
            start = _find_piece(piece, line, end)
            if start < 0:
                return
            end = start + len(piece)
            spans.append((start + piece.startswith(" "), end - piece.endswith(" ")))
        yield spans


def _likely_sentences(phrases: Iterable[str], reference: Sequence[str]) -> list[list[str]]:
    """For each sentence, the phrases whose rarest word it holds."""
    holders = defaultdict(list)
    for number, line in enumerate(reference):
        for atom in set(ATOM.findall(line)):
            holders[atom].append(number)
    likely: list[list[str]] = [[] for _ in reference]
    for phrase in phrases:
        by_atom: list[Sequence[int]] = [holders[atom] for atom in ATOM.findall(phrase)]
        for number in min(by_atom, key=len, default=range(len(reference))):
            likely[number].append(phrase)
    return likely


class KeyPhrases:
    """The phrases that each sentence's translation should hold: those that its reference does."""

    def __init__(
        self,
        reference: Sequence[str],
        anywhere: Iterable[str] = (),
        by_sentence: Sequence[Iterable[str]] | None = None,
    ) -> None:
        """Phrases count `anywhere` in the reference, as in the paper, or only in their own sentence."""
        self.reference = [normalize(line) for line in reference]
        listed = _likely_sentences(map(normalize, anywhere), self.reference)
        for phrases, own in zip(listed, by_sentence or (), strict=by_sentence is not None):
            phrases.extend(map(normalize, own))
        numbers: dict[str, int] = {}
        self._wanted: list[list[tuple[int, list[str], int]]] = []  # phrase number, pieces, count
        for phrases, line in zip(listed, self.reference, strict=True):
            wanted = []
            for phrase in dict.fromkeys(phrases):
                pieces = _literal_pieces(phrase)
                if count := sum(1 for _ in _occurrences(pieces, line)):
                    wanted.append((numbers.setdefault(phrase, len(numbers)), pieces, count))
            self._wanted.append(wanted)
        self.phrases = list(numbers)  # only those that occur
        self._totals = [sum(count for _, _, count in wanted) for wanted in self._wanted]

    def find(self, lines: Sequence[str]) -> list[list[Match]]:
        """The matches in each line. A phrase counts no more often than the line's reference has it."""
        return [
            [
                Match(number, spans)
                for number, pieces, count in wanted
                for spans in islice(_occurrences(pieces, line), count)
            ]
            for line, wanted in zip(map(normalize, lines), self._wanted, strict=True)
        ]

    def statistics(self, lines: Sequence[str]) -> np.ndarray:
        """Per sentence: the matches, and the occurrences in the reference."""
        return np.column_stack([[len(matches) for matches in self.find(lines)], self._totals])

    @cached_property
    def covered_share(self) -> float:
        """The share of the reference's words that are literally part of a phrase, each counted once."""
        covered = words = 0
        for line, matches in zip(self.reference, self.find(self.reference), strict=True):
            inside = {place for match in matches for span in match.spans for place in range(*span)}
            starts = [word.start() for word in WORD.finditer(line)]
            covered += len(inside.intersection(starts))
            words += len(starts)
        return covered / max(words, 1)


def keyphrase_f1(sums: np.ndarray) -> np.ndarray:
    """2m / (m + R). Only phrases of the reference are looked for, so precision is always 1."""
    matches, total = sums[..., 0], sums[..., 1]
    return ratio(2 * matches, matches + total)
