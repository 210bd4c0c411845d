"""Feature decay (Biçici and Yuret 2015): pick the best sentence, lower its features' values, and repeat.

Scores only fall, so an old score is a bound and need not be renewed until it is the highest. To keep the
heap small and to read memory in order, the search goes in rounds: each lowers a threshold, scores the rows
whose bounds reach it, and picks among those until all have sunk below it. The order is the greedy one.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridmt.runtime.hashing import home_slot, mix, next_slot
from hybridmt.runtime.kernels import inlined, inner, kernel
from hybridmt.selection.settings import Budget, Parameters
from hybridmt.text.ragged import Ragged

# Values below e**-600 count as 0 in plain sums, and sums near that are taken again from the logarithms.
_LOWEST_LOG, _SAFE_SUM = -600.0, 1e-200
# Log scores are rounded, so that equal ones are equal however they were summed and the earlier row wins.
_GRID = 2.0**32
_BITS_PER_TARGET_WORD = 16
_NONE = -1


class Rows(NamedTuple):
    """Sentence pairs as FDA sees them."""

    features: Ragged  # every occurrence in the source
    targets: Ragged  # a 32-bit hash of each word
    lengths: np.ndarray  # of the sources; 0 for a pair that must not be picked


class _Values(NamedTuple):
    first_logs: np.ndarray
    logs: np.ndarray
    plain: np.ndarray
    counts: np.ndarray  # in the selection so far
    log_decay: float
    decay_exponent: float


class _Novelty(NamedTuple):
    seen: np.ndarray  # a bit for each target bigram in the selection so far, by hash
    exponent: float
    terms: np.ndarray  # what it last added to each row's log score


class _Queue(NamedTuple):
    bounds: np.ndarray  # -inf for a row that is picked, is worth nothing, or waits for its twin
    length_terms: np.ndarray
    twins: np.ndarray  # the next row that always scores the same
    heap: np.ndarray
    picks: np.ndarray
    scores: np.ndarray


@inner
def _log_sum(features: Ragged, row: int, values: _Values) -> float:
    start, end = features.offsets[row], features.offsets[row + 1]
    total = 0.0
    for place in range(start, end):
        total += values.plain[np.uint32(features.values[np.uint64(place)])]
    if total > _SAFE_SUM:
        return math.log(total)
    top, total = -math.inf, 0.0
    for place in range(start, end):
        top = max(top, values.logs[features.values[place]])
    for place in range(start, end):
        if values.logs[features.values[place]] - top > -40:  # anything less is lost in the sum
            total += math.exp(values.logs[features.values[place]] - top)
    return top + math.log(total)


@inlined
def _bigram_bit(previous: int, word: int, novelty: _Novelty) -> int:
    return home_slot(mix(previous << 32, word), 8 * len(novelty.seen))


@inner
def _log_novelty(targets: Ragged, row: int, novelty: _Novelty) -> float:
    seen = previous = 0
    for place in range(targets.offsets[row], targets.offsets[row + 1]):
        word = targets.values[np.uint64(place)]
        bit = _bigram_bit(previous, word, novelty)
        seen += (novelty.seen[np.uint64(bit >> 3)] >> (bit & 7)) & 1
        previous = word
    return novelty.exponent * math.log(1 - seen / (1 + targets.offsets[row + 1] - targets.offsets[row]))


@inlined
def _rounded(score: float) -> float:
    return np.rint(score * _GRID) / _GRID


@inlined
def _before(bounds: np.ndarray, row: int, other: int) -> bool:
    return bounds[row] > bounds[other] or (bounds[row] == bounds[other] and row < other)


@inner
def _sink(heap: np.ndarray, size: int, place: int, bounds: np.ndarray) -> None:
    row = heap[place]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _before(bounds, heap[child + 1], heap[child]):
            child += 1
        if _before(bounds, row, heap[child]):
            break
        heap[place], place = heap[child], child
    heap[place] = row


@inner
def _renew(rows: Rows, row: int, threshold: float, values: _Values, novelty: _Novelty, queue: _Queue) -> None:
    """Lower a row's bound: to its score, or at least to below the threshold."""
    source = _log_sum(rows.features, row, values) + queue.length_terms[row]
    if novelty.exponent and _rounded(source + novelty.terms[row]) >= threshold:
        novelty.terms[row] = _log_novelty(rows.targets, row, novelty)
    queue.bounds[row] = min(queue.bounds[row], _rounded(source + novelty.terms[row]))


@inner
def _decay(rows: Rows, row: int, values: _Values, novelty: _Novelty) -> None:
    for place in range(rows.features.offsets[row], rows.features.offsets[row + 1]):
        feature = rows.features.values[place]
        values.counts[feature] += 1
        count = values.counts[feature]
        log = values.first_logs[feature] + count * values.log_decay
        log -= values.decay_exponent * math.log(1 + count)
        values.logs[feature], values.plain[feature] = log, math.exp(log) if log > _LOWEST_LOG else 0.0
    previous = 0
    for place in range(rows.targets.offsets[row], rows.targets.offsets[row + 1]):
        bit = _bigram_bit(previous, rows.targets.values[place], novelty)
        novelty.seen[bit >> 3] |= 1 << (bit & 7)
        previous = rows.targets.values[place]


@kernel
def _pick(rows: Rows, costs: np.ndarray, left: int, values: _Values, novelty: _Novelty, queue: _Queue) -> int:
    """Pick until `left` is spent or nothing of value remains. Returns the number of picks."""
    bounds, heap = queue.bounds, queue.heap
    picked, threshold, step = 0, 1e300, 0.01
    wanted = 16 + len(bounds) // 50  # rows in a round
    while left > 0:
        reached = size = 0
        for row in range(len(bounds)):
            heap[reached] = row
            reached += bounds[row] >= threshold
        for place in range(reached):
            _renew(rows, heap[place], threshold, values, novelty, queue)
            heap[size] = heap[place]
            size += bounds[heap[place]] >= threshold
        step *= 0.7 if size > wanted else 1.4
        for place in range(size // 2 - 1, -1, -1):
            _sink(heap, size, place, bounds)
        while size and left > 0:
            row, bound = heap[0], bounds[heap[0]]
            _renew(rows, heap[0], threshold, values, novelty, queue)
            if bounds[row] == bound:
                queue.picks[picked], queue.scores[picked] = row, bound
                picked, left, bounds[row] = picked + 1, left - costs[row], -math.inf
                _decay(rows, row, values, novelty)
                if queue.twins[row] != _NONE:
                    heap[0], bounds[queue.twins[row]] = queue.twins[row], bound
            if bounds[heap[0]] < threshold:
                size -= 1
                heap[0] = heap[size]
            _sink(heap, size, 0, bounds)
        if not reached or threshold == 1e300:
            threshold = -math.inf
            for row in range(len(bounds)):
                threshold = max(threshold, bounds[row])
            if threshold == -math.inf:
                break
        threshold -= step
    return picked


@kernel
def _link_twins(rows: Rows, with_targets: bool, table: np.ndarray, hashes: np.ndarray, queue: _Queue) -> None:
    """Let only the first of equal rows compete, or each pick of one would have all others scored again."""
    for row in range(len(hashes)):
        hashed = rows.lengths[row] << 32
        for place in range(rows.features.offsets[row], rows.features.offsets[row + 1]):
            hashed += mix(mix(0, rows.features.values[place]), 0)
        if with_targets:
            for place in range(rows.targets.offsets[row], rows.targets.offsets[row + 1]):
                hashed = mix(hashed, rows.targets.values[place])
        hashes[row] = mix(hashed, 0)
    for row in range(len(hashes)):
        slot = home_slot(hashes[row], len(table))
        while table[slot] != _NONE and hashes[table[slot]] != hashes[row]:
            slot = next_slot(slot, len(table))
        if table[slot] != _NONE:
            queue.twins[table[slot]], queue.bounds[row] = row, -math.inf
        table[slot] = row


def first_log_values(
    orders: np.ndarray, counts: np.ndarray, words: int, parameters: Parameters
) -> np.ndarray:
    """The features' values before any pick, from their `counts` in a pool of so many `words`."""
    with np.errstate(divide="ignore"):
        rarity = np.log(np.log(max(words, 1) / np.maximum(counts, 1)) ** parameters.idf_exponent)
    return rarity + parameters.ngram_exponent * np.log(orders.astype(np.float64))


def greedy(
    rows: Rows, first_logs: np.ndarray, budget: Budget, parameters: Parameters
) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the order of picking, and the logarithm of the score that each had then."""
    count, costs = len(rows.lengths), budget.costs(rows.lengths)
    values = _Values(
        first_logs,
        first_logs.copy(),
        np.exp(first_logs),
        np.zeros(len(first_logs)),
        math.log(parameters.decay),
        float(parameters.decay_exponent),
    )
    target_words = len(rows.targets.values) * min(budget.size / max(int(costs.sum()), 1), 1)
    bits = min(int(_BITS_PER_TARGET_WORD * target_words) + (1 << 20), 1 << 30)
    novelty = _Novelty(np.zeros(bits // 8, dtype=np.uint8), float(parameters.target_decay), np.zeros(count))
    queue = _Queue(
        np.where(rows.lengths > 0, math.inf, -math.inf),
        -parameters.length_exponent * np.log(np.maximum(rows.lengths, 1)),
        np.full(count, _NONE),
        np.empty(count, dtype=np.int64),
        np.empty(count, dtype=np.int64),
        np.full(count, -math.inf),
    )
    table = np.full(2 * count + 1, _NONE, dtype=np.int32)
    _link_twins(rows, novelty.exponent > 0, table, np.empty(count, dtype=np.int64), queue)
    picks = queue.picks[: _pick(rows, costs, budget.size, values, novelty, queue)]
    if costs[picks].sum() < budget.size:  # what is worth nothing follows in its own order
        is_left = rows.lengths > 0
        is_left[picks] = False
        picks = np.concatenate([picks, np.flatnonzero(is_left)])
        picks = picks[: budget.count(rows.lengths[picks])]
    return picks, queue.scores[: len(picks)]
