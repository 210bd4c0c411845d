"""Scoring: from the counts of phrase pairs to translation and reordering probabilities."""

from typing import NamedTuple

import numpy as np

from hybridmt.core.numbering import grouped
from hybridmt.corpora.ngrams import pack
from hybridmt.lm.discounts import FALLBACK_DISCOUNTS, estimate_discounts
from hybridmt.smt.phrases.table import LOG_FLOOR, ORIENTATIONS, PhrasePairs
from hybridmt.smt.phrases.tries import Numbered, number_spans

SCORES = 4  # p(f|e), lex(f|e), p(e|f) and lex(e|f)
_ORIENTATION_SMOOTHING = 0.5


class Scorer(NamedTuple):
    """What scoring needs to know of the whole table."""

    target_levels: np.ndarray  # by length, the first node of the target trie
    pair_count: int
    discounts: np.ndarray | None  # for counts of 0, 1, 2 and more; None leaves relative frequencies


class Scored(NamedTuple):
    """The part of the table for some source phrases."""

    sources: Numbered
    offsets: np.ndarray
    pairs: PhrasePairs


def phrase_discounts(by_count: np.ndarray) -> np.ndarray:
    """From how many pairs occur 0 to 4 times."""
    discounts = estimate_discounts(by_count)
    return FALLBACK_DISCOUNTS if discounts is None else discounts


def score_pairs(pairs: np.ndarray, source_tokens: np.ndarray, scorer: Scorer) -> Scored:
    """From every PAIR of some source phrases. Each phrase's are put in order of falling count."""
    sources = number_spans(source_tokens, pairs["source_start"], pairs["source_length"])
    targets = scorer.target_levels[pairs["target_length"]] + pairs["target"]
    order = np.argsort(pack(-pairs["count"].astype(np.int64), targets))
    by_source = grouped(sources.nodes[order], len(sources.trie.keys))
    order = order[by_source.values]
    pairs, nodes = pairs.take(order), sources.nodes[order]

    counts = kept = pairs["count"].astype(np.float64)
    if scorer.discounts is not None:
        # Kneser-Ney: what the discounts free goes to phrases by their number of partners. The share that
        # comes back to a pair is the same in both directions.
        partners = by_source.lengths()[nodes] * pairs["target_partners"]
        kept = counts - scorer.discounts[np.minimum(pairs["count"], 3)] * (1 - partners / scorer.pair_count)
    scores = np.empty((len(pairs), SCORES), dtype=np.float32)
    scores[:, 0], scores[:, 1] = np.log(kept / pairs["target_count"]), pairs["source_weight"]
    scores[:, 2], scores[:, 3] = np.log(kept / np.bincount(nodes, counts)[nodes]), pairs["target_weight"]
    np.maximum(scores, LOG_FLOOR, out=scores)
    columns = PhrasePairs(targets[order], scores, counts, pairs["links"], pairs["reordering"])
    return Scored(sources, by_source.offsets, columns)


def reordering_scores(orientation_counts: np.ndarray) -> np.ndarray:
    """Smoothed log probabilities from rows of counts: ORIENTATIONS for each of the two directions."""
    smoothed = orientation_counts.reshape(-1, 2, ORIENTATIONS) + _ORIENTATION_SMOOTHING
    probs = smoothed / smoothed.sum(axis=2, keepdims=True)
    return np.log(probs).astype(np.float32).reshape(-1, 2 * ORIENTATIONS)
