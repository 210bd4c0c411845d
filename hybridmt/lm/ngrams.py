"""A back-off language model as a plain list of n-grams: what an ARPA file holds."""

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


def shortened(ngrams: NGrams, order: int) -> NGrams:
    """The model without its n-grams longer than `order`."""
    offsets = ngrams.level_offsets[: order + 1]
    end = offsets[-1]
    return NGrams(Trie(ngrams.trie.keys[:end]), offsets, ngrams.log_probs[:end], ngrams.backoffs[:end])
