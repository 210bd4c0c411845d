"""Which words translate which, counted from the links of trusted pairs, and applied to other pairs."""

import unicodedata
from typing import NamedTuple

import numpy as np

from hybridmt.align.agreement import Model, Shard, Side, expect
from hybridmt.align.estimation import monotone_jumps
from hybridmt.align.links import unpack_link
from hybridmt.align.slots import build_slot_table, look_up_cells
from hybridmt.align.stems import StemmedText
from hybridmt.text.ragged import Ragged

_NULL_PROBABILITY = 0.15
_ANY_LINK, _COGNATE_LINK, _UNSEEN_OCCURRENCES = 1e-4, 1.0, 2.0  # pseudo-counts
_COGNATE_LETTERS = 4
_ALIKE_LETTERS = str.maketrans("kzyj", "ccii")


class Evidence(NamedTuple):
    """For each token of one side."""

    found: np.ndarray  # from 0 to 1: both directions link it to a known translation or a cognate
    surprise: np.ndarray  # how unlikely, in nats, its links would be in an unrelated pair
    expected: np.ndarray  # how often a good pair has a known translation of this word; 0 for a new word


def cognate_classes(source: StemmedText, target: StemmedText) -> tuple[np.ndarray, np.ndarray]:
    """A number for each stem, which is equal for those that start alike in the two languages."""
    classes: dict[str, int] = {}

    def class_of(stem: str) -> int:
        if stem.isalpha() and len(stem) >= _COGNATE_LETTERS:
            letters = [c for c in unicodedata.normalize("NFD", stem) if not unicodedata.combining(c)]
            stem = "".join(letters[:_COGNATE_LETTERS]).translate(_ALIKE_LETTERS)
        elif stem[0].isdecimal():
            stem = "".join(filter(str.isalnum, stem))
        return classes.setdefault(stem, len(classes))

    return np.array(list(map(class_of, source.spellings))), np.array(list(map(class_of, target.spellings)))


def _single_words(words: np.ndarray) -> Ragged:
    return Ragged(words.astype(np.int32), np.arange(len(words) + 1))


class Lexicon:
    def __init__(
        self, source: Ragged, target: Ragged, links: Ragged, cognates: tuple[np.ndarray, np.ndarray]
    ) -> None:
        self._cognates = cognates
        linked = [
            text.values[np.repeat(text.offsets[:-1], links.lengths()) + positions]
            for text, positions in zip((source, target), unpack_link(links.values), strict=True)
        ]
        # Every source word needs slots, also one that only the pairs to be judged have.
        every_word = np.arange(len(cognates[0]))
        entries = np.append(linked[0], every_word), np.append(linked[1], np.zeros_like(every_word))
        self._table = build_slot_table(_single_words(entries[0]), _single_words(entries[1]), 1)
        slots = self._table.starts[linked[0]] + look_up_cells(self._table, *map(_single_words, linked))
        self._counts = np.bincount(slots, minlength=len(self._table.targets)).astype(np.float32)
        self._tokens = len(source.values) + 1
        self._sides, self._expected = [], []
        for text, words, classes in zip((source, target), linked, cognates, strict=True):
            frequency = np.bincount(text.values, minlength=len(classes))
            unlinked = (
                np.maximum(frequency - np.bincount(words, minlength=len(classes)), 0.02 * frequency) + 0.5
            )
            null_emission = _NULL_PROBABILITY * unlinked / unlinked[frequency > 0].sum().clip(100)
            normaliser = 1 / (frequency + _UNSEEN_OCCURRENCES)
            self._sides.append(
                Side(normaliser.astype(np.float32), null_emission.astype(np.float32), monotone_jumps())
            )
            # A link that was seen once would have been unknown without its own pair.
            repeated = np.bincount(words, self._counts[slots] > 1, minlength=len(classes))
            self._expected.append(np.minimum(repeated, frequency) * normaliser)

    def examine(self, source: Ragged, target: Ragged) -> tuple[Evidence, Evidence]:
        """Align pairs that the lexicon has not learnt from. No sentence may be empty."""
        row_sizes = np.repeat(target.lengths(), source.lengths())
        source_token = np.repeat(np.arange(len(source.values)), row_sizes)
        first_partner = np.repeat(target.offsets[:-1], source.lengths())
        target_token = (
            np.arange(len(source_token)) + (first_partner + row_sizes - np.cumsum(row_sizes))[source_token]
        )
        words = source.values[source_token], target.values[target_token]
        counts = self._counts[self._table.starts[words[0]] + look_up_cells(self._table, source, target)]
        counts[self._cognates[0][words[0]] == self._cognates[1][words[1]]] += _COGNATE_LINK
        # Each cell is its own slot, because cognates have none in the table.
        model = Model(
            np.zeros(len(self._table.starts), np.int64), counts + np.float32(_ANY_LINK), *self._sides
        )
        sides = expect(model, Shard(source, target, np.arange(len(counts), dtype=np.uint32)))
        known = np.flatnonzero(counts)
        posteriors = [side.posteriors[known] for side in sides]
        lift = counts[known] * self._tokens
        for side, side_words in zip(self._sides, words, strict=True):
            lift *= side.normaliser[side_words[known]]
        surprise, agreed = np.log(np.maximum(lift, 1)), np.sqrt(posteriors[0] * posteriors[1])
        first, second = (
            Evidence(
                np.bincount(tokens[known], agreed, len(text.values)).clip(max=1),
                np.bincount(tokens[known], posterior * surprise, len(text.values)),
                expected[text.values],
            )
            for text, tokens, posterior, expected in zip(
                (source, target), (source_token, target_token), posteriors, self._expected, strict=True
            )
        )
        return first, second
