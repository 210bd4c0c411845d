"""Feature decay (Biçici and Yuret 2015): pick the best sentence, lower its features' values, and repeat.

Scores only fall, so an old score is a bound and need not be renewed until it is the highest. To keep the
heap small and to read memory in order, the search goes in rounds: each lowers a threshold, scores the rows
whose bounds reach it, and picks among those until all have sunk below it. The order is the greedy one.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridmt.runtime.hashing import home_slot, mix
from hybridmt.runtime.kernels import inlined, inner, kernel
from hybridmt.selection.heaps import NONE, Twins, find_twins, remove, reorder, sink
from hybridmt.selection.settings import Budget, Parameters
from hybridmt.text.ragged import Ragged

# Values below e**-600 count as 0 in plain sums, and sums near that are taken again from the logarithms.
_LOWEST_LOG, _SAFE_SUM = -600.0, 1e-200
# Log scores are rounded, so that equal ones are equal however they were summed and the earlier row wins.
_GRID = 2.0**32
_BITS_PER_TARGET_WORD = 16
_FETCHED_ROWS = 64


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
    bounds: np.ndarray  # -inf for a row that is picked, is worth nothing, or waits behind a twin
    length_terms: np.ndarray
    twins: Twins
    heap: np.ndarray
    picks: np.ndarray
    scores: np.ndarray
    touched: np.ndarray  # only keeps the compiler from dropping `_fetch`


@inlined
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


@inlined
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
def _most_novel(targets: Ragged, row: int, novelty: _Novelty, twins: Twins) -> int:
    """The best of the twins that `row` stands for, with its term brought up to date."""
    while True:
        novelty.terms[row] = _log_novelty(targets, row, novelty)
        best = reorder(twins, row, novelty.terms)
        if best == row:
            return row
        row = best


@inlined
def _renew(rows: Rows, row: int, threshold: float, values: _Values, novelty: _Novelty, queue: _Queue) -> int:
    """Lower a row's bound to its score, or at least below the threshold. Returns the twin that now has it."""
    bound, queue.bounds[row] = queue.bounds[row], -math.inf
    source = _log_sum(rows.features, row, values) + queue.length_terms[row]
    if novelty.exponent and _rounded(source + novelty.terms[row]) >= threshold:
        row = _most_novel(rows.targets, row, novelty, queue.twins)
    queue.bounds[row] = min(bound, _rounded(source + novelty.terms[row]))
    return row


@inner
def _fetch(rows: Rows, start: int, stop: int, novelty: _Novelty, queue: _Queue) -> None:
    """Touch the next rows' data in one go, so that the waits for memory overlap."""
    total = 0.0
    for place in range(start, stop):
        row = queue.heap[place]
        total += queue.length_terms[row] + novelty.terms[row] + queue.twins.sizes[row]
        for text in (rows.features, rows.targets):
            if text.offsets[row] < text.offsets[row + 1]:
                total += text.values[text.offsets[row]] + text.values[text.offsets[row + 1] - 1]
    queue.touched[0] = total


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
            if place % _FETCHED_ROWS == 0:
                _fetch(rows, place, min(place + _FETCHED_ROWS, reached), novelty, queue)
            heap[size] = _renew(rows, heap[place], threshold, values, novelty, queue)
            size += bounds[heap[size]] >= threshold
        step *= 0.7 if size > wanted else 1.4
        for place in range(size // 2 - 1, -1, -1):
            sink(heap, size, place, bounds)
        while size and left > 0:
            row, bound = heap[0], bounds[heap[0]]
            heap[0] = _renew(rows, row, threshold, values, novelty, queue)
            if bounds[row] == bound:
                queue.picks[picked], queue.scores[picked] = row, bound
                picked, left, bounds[row] = picked + 1, left - costs[row], -math.inf
                _decay(rows, row, values, novelty)
                twin = remove(queue.twins, row, novelty.terms)
                if twin != NONE:
                    heap[0], bounds[twin] = twin, bound
            if bounds[heap[0]] < threshold:
                size -= 1
                heap[0] = heap[size]
            sink(heap, size, 0, bounds)
        if not reached or threshold == 1e300:
            threshold = -math.inf
            for row in range(len(bounds)):
                threshold = max(threshold, bounds[row])
            if threshold == -math.inf:
                break
        threshold -= step
    return picked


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
    twins = find_twins(rows.features, rows.lengths)
    queue = _Queue(
        np.where((rows.lengths > 0) & (twins.sizes > 0), math.inf, -math.inf),
        -parameters.length_exponent * np.log(np.maximum(rows.lengths, 1)),
        twins,
        np.empty(count, dtype=np.int64),
        np.empty(count, dtype=np.int64),
        np.full(count, -math.inf),
        np.empty(1),
    )
    picks = queue.picks[: _pick(rows, costs, budget.size, values, novelty, queue)]
    if costs[picks].sum() < budget.size:  # what is worth nothing follows in its own order
        is_left = rows.lengths > 0
        is_left[picks] = False
        picks = np.concatenate([picks, np.flatnonzero(is_left)])
        picks = picks[: budget.count(rows.lengths[picks])]
    return picks, queue.scores[: len(picks)]
