"""A slot for each pair of words that meet. Arrays indexed by slot hold their weights and counts.

A *cell* is one source token with one target token of the same sentence pair. Cells run pair by pair, and
within a pair source token by source token.
"""

from typing import NamedTuple

import numpy as np

from hybridmt.corpora.ngrams import pack, run_starts, unpack
from hybridmt.runtime.kernels import kernel
from hybridmt.text.ragged import Ragged, offsets_of


class Slots(NamedTuple):
    """The slots run by source word, and for each word in the order in which it meets its partners."""

    of_cells: np.ndarray
    words: np.ndarray  # the distinct source words, in rising order
    partners: Ragged  # for each of them, the target word of each of its slots

    def source_words(self) -> np.ndarray:
        """By slot."""
        return np.repeat(self.words, self.partners.lengths())


def number_cells(source: Ragged, target: Ragged) -> Slots:
    pair_of_token = np.repeat(np.arange(source.row_count), source.lengths())
    first_cells = offsets_of(target.lengths()[pair_of_token])
    words, tokens = unpack(np.sort(pack(source.values, np.arange(len(source.values)))))
    firsts = np.flatnonzero(run_starts(words))
    slots = np.empty(first_cells[-1], dtype=np.uint32)
    partners = Ragged(np.empty(len(slots) + 1, dtype=np.int32), np.zeros(len(firsts) + 1, dtype=np.int64))
    latest = np.full(target.values.max(initial=0) + 1, -1, dtype=np.int32)
    _number(
        np.append(firsts, len(tokens)),
        pair_of_token[tokens],
        first_cells[tokens],
        target,
        latest,
        slots,
        partners,
    )
    return Slots(slots, words[firsts], Ragged(partners.values[: partners.offsets[-1]], partners.offsets))


@kernel
def _number(
    first_tokens: np.ndarray,
    pairs: np.ndarray,
    first_cells: np.ndarray,
    target: Ragged,
    latest: np.ndarray,
    slots: np.ndarray,
    partners: Ragged,
) -> None:
    """Source words take turns, so a target word's latest slot is the one sought, if it is recent enough."""
    count = 0
    for word in range(len(first_tokens) - 1):
        first_slot = count
        for token in range(first_tokens[word], first_tokens[word + 1]):
            met = target.values[target.offsets[pairs[token]] : target.offsets[pairs[token] + 1]]
            cells = slots[first_cells[token] :]
            for j in range(len(met)):
                partner = np.uint32(met[j])
                is_new = latest[partner] < first_slot
                cells[j] = latest[partner] = max(latest[partner], is_new * count)  # no branch to mispredict
                partners.values[np.uint64(count)] = partner
                count += is_new
        partners.offsets[word + 1] = count
