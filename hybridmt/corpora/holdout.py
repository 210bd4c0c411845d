"""Choosing dev sentences."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from hybridmt.corpora.cleaning import MAX_RATIO
from hybridmt.corpora.fingerprints import fingerprints

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 2000
_MOST_CHARACTERS = 600


def hold_out(source: Sequence[str], target: Sequence[str], most: int = _MOST_HELD_OUT) -> np.ndarray:
    """The numbers of the pairs that make a dev set: a tenth of the distinct sources, up to `most`.

    The text alone decides, so every command and every seed get the same ones.
    """
    fits = np.fromiter(map(_fit_for_dev, source, target), dtype=bool)
    usable = np.flatnonzero(fits)
    _, firsts = np.unique(fingerprints(compress(source, fits)), return_index=True)
    size = min(most, _MOST_HELD_OUT, max(1, int(len(firsts) * _HELD_OUT_SHARE)))
    return np.sort(usable[firsts[:size]])


def _fit_for_dev(source: str, target: str) -> bool:
    shorter, longer = sorted((len(source.strip()), len(target.strip())))
    return shorter > 0 and longer <= min(_MOST_CHARACTERS, MAX_RATIO * shorter)


def sample_rows(count: int, size: int, seed: int) -> np.ndarray:
    """Up to `size` of `count` rows, in their order."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:size])
