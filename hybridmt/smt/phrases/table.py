"""The phrase table with its reordering model, as memory-mappable arrays."""

from typing import NamedTuple

import numpy as np

from hybridmt.corpora.ngrams import Trie
from hybridmt.text.ragged import Ragged

MONOTONE, SWAP, DISCONTINUOUS = 0, 1, 2
ORIENTATIONS = 3
LOG_FLOOR = -100.0  # stands for the logarithm of 0, as in Moses
NO_REORDERING = 0  # the row of `reordering` for pairs that have no such scores; it is all zeros


class PhrasePairs(NamedTuple):
    """A row per phrase pair."""

    targets: np.ndarray  # node in the target trie
    scores: np.ndarray  # natural logs; by default of p(f|e), lex(f|e), p(e|f) and lex(e|f)
    counts: np.ndarray
    links: np.ndarray  # row of `link_sets`
    reordering: np.ndarray  # row of `reordering`


class PhraseTable(NamedTuple):
    """The pairs of source node `n` are rows `offsets[n] : offsets[n + 1]`, the likeliest target first."""

    sources: Trie
    targets: Trie
    offsets: np.ndarray
    pairs: PhrasePairs
    link_sets: Ragged  # word links within a pair, packed as in align.links
    reordering: np.ndarray  # natural logs: the orientations to the previous phrase, then to the next
