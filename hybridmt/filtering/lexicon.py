"""Which words translate which, counted from the links of trusted pairs, and applied to other pairs."""

import unicodedata
from typing import NamedTuple

import numpy as np

from hybridmt.align.agreement import Model, Shard, Side, cell_posteriors
from hybridmt.align.estimation import monotone_jumps
from hybridmt.align.links import unpack_link
from hybridmt.align.slots import number_cells
from hybridmt.align.stems import Stems
from hybridmt.corpora.ngrams import find_sorted, pack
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


def cognate_classes(source: Stems, target: Stems) -> tuple[np.ndarray, np.ndarray]:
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


class Lexicon:
    def __init__(
        self, source: Ragged, target: Ragged, links: Ragged, cognates: tuple[np.ndarray, np.ndarray]
    ) -> None:
        self._cognates = cognates
        linked = [
            text.values[np.repeat(text.offsets[:-1], links.lengths()) + positions]
            for text, positions in zip((source, target), unpack_link(links.values), strict=True)
        ]
        self._keys, slots, counts = np.unique(pack(*linked), return_inverse=True, return_counts=True)
        self._counts = np.append(counts, 0).astype(np.float32)  # the last is that of a MISSING key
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
        slots = number_cells(source, target)
        met = slots.source_words(), slots.partners.values
        by_slot = self._counts[find_sorted(self._keys, pack(*met))]
        by_slot[self._cognates[0][met[0]] == self._cognates[1][met[1]]] += _COGNATE_LINK
        model = Model(by_slot + np.float32(_ANY_LINK), *self._sides)
        counts = by_slot[slots.of_cells]
        known = np.flatnonzero(counts)
        posteriors = cell_posteriors(model, Shard(source, target, slots.of_cells))[:, known]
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
