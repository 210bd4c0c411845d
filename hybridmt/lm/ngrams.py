"""A back-off language model as a plain list of n-grams: what estimation yields and an ARPA file holds."""

from typing import NamedTuple

import numpy as np

from hybridmt.corpora.ngrams import Trie

MAX_ORDER = 6


class NGrams(NamedTuple):
    """Arrays are indexed by trie node. All logarithms have base 10."""

    trie: Trie
    level_offsets: np.ndarray  # the n-grams of length n are nodes level_offsets[n - 1] : level_offsets[n]
    log_probs: np.ndarray
    backoffs: np.ndarray

    @property
    def order(self) -> int:
        return len(self.level_offsets) - 1

    def level(self, length: int) -> range:
        return range(self.level_offsets[length - 1], self.level_offsets[length])
