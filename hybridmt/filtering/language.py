"""Lines that are surely not in the language of the clean corpus.

The identifier lacks some languages and confuses close ones, so the right language is whatever it calls the
clean lines, and a line must be further from that than nearly all of them are.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import py3langid

from hybridmt.corpora.symptoms import spread_sample
from hybridmt.filtering.surface import Lines, words_of
from hybridmt.runtime.parallel import shard_ranges
from hybridmt.runtime.processes import process_map

_SAMPLE_LINES, _SHARD_LINES = 1000, 50_000
_FEWEST_BYTES, _MOST_CHARACTERS = 20, 300
_USUAL_LABEL_SHARE = 0.05
_LEAST_MARGIN = 2.5
_CLEAN_QUANTILE = 0.998


def _telling_text(line: str, other: str) -> str:
    """Without the words that both sides have, which are mostly names."""
    shared = set(words_of(other))
    return " ".join([word for word in words_of(line[:_MOST_CHARACTERS]) if word not in shared])


def _margin(text: str, labels: set[str]) -> float:
    """By how much the likeliest language beats all of `labels`."""
    size = len(text.encode())
    if size < _FEWEST_BYTES or py3langid.classify(text)[0] in labels:
        return 0
    ranking = py3langid.rank(text)
    return (ranking[0][1] - next(score for label, score in ranking if label in labels)) / math.sqrt(size)


def _margins(labels: set[str], shard: tuple[Sequence[str], Sequence[str]]) -> list[float]:
    return [_margin(text, labels) for text in map(_telling_text, *shard)]


def _foreign_sources(clean: Lines, noisy: Lines, threads: int) -> np.ndarray:
    sample = list(map(_telling_text, *(spread_sample(side, _SAMPLE_LINES) for side in clean)))
    votes = Counter(py3langid.classify(text)[0] for text in sample if len(text.encode()) >= _FEWEST_BYTES)
    labels = {label for label, count in votes.items() if count >= _USUAL_LABEL_SHARE * votes.total()}
    if not labels:
        return np.zeros(len(noisy.source), dtype=bool)
    limit = max(np.quantile([_margin(text, labels) for text in sample], _CLEAN_QUANTILE), _LEAST_MARGIN)
    shards = [
        (noisy.source[rows.start : rows.stop], noisy.target[rows.start : rows.stop])
        for rows in shard_ranges(len(noisy.source), _SHARD_LINES)
    ]
    work = partial(_margins, labels)
    margins = process_map(work, shards, threads) if min(threads, len(shards)) > 1 else map(work, shards)
    return np.concatenate([[], *margins]) > limit


def wrong_language(clean: Lines, noisy: Lines, threads: int) -> np.ndarray:
    """For each noisy pair, whether either side is foreign."""
    backward = Lines(clean.target, clean.source), Lines(noisy.target, noisy.source)
    return _foreign_sources(clean, noisy, threads) | _foreign_sources(*backward, threads)
