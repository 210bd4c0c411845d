"""BLEU from additive statistics, on word ids."""

import numpy as np

from hybridmt.runtime.hashing import clear, home_slot, mix, next_slot
from hybridmt.runtime.kernels import inlined, kernel
from hybridmt.runtime.parallel import shard_ranges, thread_map
from hybridmt.text.ragged import Ragged

ORDER = 4
# Columns of the statistics: the matches and the n-grams of each length, and the reference's length.
MATCHES, TOTALS, LENGTH, REFERENCE_LENGTH = slice(0, ORDER), slice(ORDER, 2 * ORDER), ORDER, 2 * ORDER
_SHARD_SENTENCES = 100


def bleu_statistics(
    hypotheses: Ragged,
    hypothesis_offsets: np.ndarray,
    references: Ragged,
    reference_offsets: np.ndarray,
    reference_weights: np.ndarray,
    threads: int = 1,
) -> np.ndarray:
    """A row of statistics per hypothesis: the weighted sum of those against each reference of its sentence.

    The offsets give each sentence's rows. Tuning has one reference of weight 1, and MBR many.
    """
    statistics = np.zeros((hypotheses.row_count, 2 * ORDER + 1), dtype=np.float32)
    statistics[:, TOTALS] = np.maximum(hypotheses.lengths()[:, None] - np.arange(ORDER), 0)
    lengths = np.add.reduceat(references.lengths() * reference_weights, reference_offsets[:-1])
    statistics[:, REFERENCE_LENGTH] = np.repeat(lengths, np.diff(hypothesis_offsets))
    slots = 2 * ORDER * np.diff(references.offsets[reference_offsets]) + 1

    def work(sentences: range) -> None:
        table = np.empty(slots[sentences.start : sentences.stop].max(), dtype=np.int64)
        offsets = slice(sentences.start, sentences.stop + 1)
        _count_matches(
            hypotheses,
            hypothesis_offsets[offsets],
            references,
            reference_offsets[offsets],
            reference_weights,
            (table, np.empty(len(table)), np.empty_like(table)),
            statistics,
        )

    list(thread_map(work, shard_ranges(len(slots), _SHARD_SENTENCES), threads))
    return statistics


@kernel
def _count_matches(
    hypotheses: Ragged,
    hypothesis_offsets: np.ndarray,
    references: Ragged,
    reference_offsets: np.ndarray,
    reference_weights: np.ndarray,
    table: tuple[np.ndarray, np.ndarray, np.ndarray],
    statistics: np.ndarray,
) -> None:
    """The table's keys stand for the k-th occurrence of an n-gram in a row, which clips the counts."""
    all_keys, weights, visitors = table
    for sentence in range(len(hypothesis_offsets) - 1):
        first, last = reference_offsets[sentence], reference_offsets[sentence + 1]
        keys = all_keys[: 2 * ORDER * (references.offsets[last] - references.offsets[first]) + 1]
        clear(keys)
        for row in range(first, last):
            words = references.values[references.offsets[row] : references.offsets[row + 1]]
            for start in range(len(words)):
                ngram = 0
                for end in range(start, min(start + ORDER, len(words))):
                    ngram = mix(ngram, words[end])
                    slot, key = _next_occurrence(keys, visitors, ngram, row)
                    weights[slot] = reference_weights[row] + (weights[slot] if keys[slot] else 0.0)
                    keys[slot] = key
        for row in range(hypothesis_offsets[sentence], hypothesis_offsets[sentence + 1]):
            words = hypotheses.values[hypotheses.offsets[row] : hypotheses.offsets[row + 1]]
            for start in range(len(words)):
                ngram = 0
                for end in range(start, min(start + ORDER, len(words))):
                    ngram = mix(ngram, words[end])
                    slot, key = _next_occurrence(keys, visitors, ngram, -1 - row)
                    if keys[slot]:
                        statistics[row, end - start] += weights[slot]
                    elif key == ngram | 1:  # no reference has this n-gram, so none has a longer one
                        break


@inlined
def _next_occurrence(keys: np.ndarray, visitors: np.ndarray, ngram: int, visitor: int) -> tuple[int, int]:
    """The slot and key of the first occurrence of the n-gram that this row has not claimed yet."""
    key = ngram | 1
    slot = home_slot(key, len(keys))
    while keys[slot] and (keys[slot] != key or visitors[slot] == visitor):
        if keys[slot] == key:
            key = mix(key, -2) | 1
            slot = home_slot(key, len(keys))
        else:
            slot = next_slot(slot, len(keys))
    visitors[slot] = visitor
    return slot, key


def bleu(statistics: np.ndarray, smoothing: float = 0.0) -> np.ndarray:
    """BLEU, from 0 to 1, along the last axis. `smoothing` is added to the counts above unigrams."""
    added = np.array([0] + [smoothing] * (ORDER - 1), dtype=np.float32) + np.float32(1e-9)
    precisions = (statistics[..., MATCHES] + added) / (np.maximum(statistics[..., TOTALS], 1e-3) + added)
    brevity = np.minimum(1 - statistics[..., REFERENCE_LENGTH] / np.maximum(statistics[..., LENGTH], 1e-3), 0)
    return np.exp(np.log(precisions).mean(axis=-1) + brevity)
