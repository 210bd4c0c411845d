"""Translation edit rate (Snover et al. 2006), with sacreBLEU's search limits and tie-breaks.

The search is greedy: make the block shift that lowers the edit distance most, until none does. Its limits
decide the result, so they are sacreBLEU's exactly, and the tests hold the two equal.
"""

import math
from collections.abc import Sequence

import numpy as np

from hybridmt.evaluation.statistics import ratio
from hybridmt.runtime.kernels import inlined, inner, kernel
from hybridmt.text.ragged import Ragged

_LONGEST_BLOCK = 10
_FARTHEST_SHIFT = 50
_MOST_TRIALS = 1000
_BEAM = 25
_UNREACHABLE = 1 << 29

# The edit-distance table holds only a band around its diagonal. For row i, `band[i]` is the first column,
# the column after the last, and where column 0 would lie in the flat array of costs.
_FIRST, _END, _BASE = 0, 1, 2
# The rows of the scratch array.
_WORDS, _SHIFTED, _WORD_IS_WRONG, _REFERENCE_IS_MISSED, _WORDS_BEFORE = range(5)


@inlined
def _cost(costs: np.ndarray, band: np.ndarray, row: int, column: int) -> int:
    return costs[band[row, _BASE] + column] if band[row, _FIRST] <= column < band[row, _END] else _UNREACHABLE


@inner
def _lay_out_band(band: np.ndarray, length: int, reference_length: int) -> None:
    slope = reference_length / length
    beam = math.ceil(slope / 2 + _BEAM) if slope / 2 > _BEAM else _BEAM
    cells = 0
    for row in range(length + 1):
        diagonal = math.floor(row * slope)
        first = max(diagonal - beam, 0)
        end = min(diagonal + beam, reference_length + 1) if row else reference_length + 1
        band[row, _FIRST], band[row, _END], band[row, _BASE] = first, end, cells - first
        cells += end - first


@inner
def _edit_distance(words: np.ndarray, reference: np.ndarray, costs: np.ndarray, band: np.ndarray) -> int:
    for column in range(len(reference) + 1):
        costs[column] = column
    cost = len(reference)
    for row in range(1, len(words) + 1):
        word, first, base = words[row - 1], band[row, _FIRST], band[row, _BASE]
        diagonal, cost = _cost(costs, band, row - 1, first - 1), _UNREACHABLE
        for column in range(first, band[row, _END]):
            above = _cost(costs, band, row - 1, column)
            differs = column == 0 or word != reference[column - 1]
            cost = min(min(diagonal + differs, above + 1), cost + 1)
            costs[base + column] = cost
            diagonal = above
    return cost


@inner
def _trace_alignment(
    words: np.ndarray, reference: np.ndarray, costs: np.ndarray, band: np.ndarray, scratch: np.ndarray
) -> None:
    """Note the errors on both sides, and how many words go with each prefix of the reference."""
    row, column = len(words), len(reference)
    while row > 0 or column > 0:
        cost = _cost(costs, band, row, column)
        differs = row == 0 or column == 0 or words[row - 1] != reference[column - 1]
        paired = row > 0 and _cost(costs, band, row - 1, column - 1) + differs == cost
        deleted = not paired and row > 0 and _cost(costs, band, row - 1, column) + 1 == cost
        if not deleted:
            scratch[_WORDS_BEFORE, column] = row
            column -= 1
            scratch[_REFERENCE_IS_MISSED, column] = differs or not paired
        if paired or deleted:
            row -= 1
            scratch[_WORD_IS_WRONG, row] = differs or not paired
    scratch[_WORDS_BEFORE, 0] = 0


@inner
def _shift(words: np.ndarray, shifted: np.ndarray, start: int, size: int, target: int) -> None:
    """Copy `words` with the block at `start` moved in front of the word at `target`."""
    new_start = target - size if target > start + size else min(target, len(words) - size)
    for position in range(len(words)):
        if new_start <= position < new_start + size:
            shifted[position] = words[start + position - new_start]
        else:
            among_rest = position if position < new_start else position - size
            shifted[position] = words[among_rest if among_rest < start else among_rest + size]


@inner
def _count_edits(
    length: int, reference: np.ndarray, costs: np.ndarray, band: np.ndarray, scratch: np.ndarray
) -> int:
    words, shifted = scratch[_WORDS][:length], scratch[_SHIFTED][:length]
    shifts = trials = 0
    while True:
        distance = _edit_distance(words, reference, costs, band)
        _trace_alignment(words, reference, costs, band, scratch)
        best_gain = best_size = best_start = best_target = 0
        for start in range(length):
            for match in range(
                max(start - _FARTHEST_SHIFT, 0), min(start + _FARTHEST_SHIFT + 1, len(reference))
            ):
                errors = misses = 0
                for size in range(1, min(_LONGEST_BLOCK, min(length - start, len(reference) - match)) + 1):
                    if words[start + size - 1] != reference[match + size - 1]:
                        break
                    errors += scratch[_WORD_IS_WRONG, start + size - 1]
                    misses += scratch[_REFERENCE_IS_MISSED, match + size - 1]
                    if (
                        errors == 0
                        or misses == 0
                        or start < scratch[_WORDS_BEFORE, match + 1] <= start + size
                    ):
                        continue
                    target = -1
                    for column in range(match, match + size + 1):
                        if scratch[_WORDS_BEFORE, column] == target:
                            continue
                        target = scratch[_WORDS_BEFORE, column]
                        trials += 1
                        if trials == _MOST_TRIALS:
                            return shifts + distance
                        _shift(words, shifted, start, size, target)
                        gain = distance - _edit_distance(shifted, reference, costs, band)
                        if (gain, size, -start, -target) > (best_gain, best_size, -best_start, -best_target):
                            best_gain, best_size, best_start, best_target = gain, size, start, target
        if best_gain == 0:
            return shifts + distance
        _shift(words, shifted, best_start, best_size, best_target)
        words, shifted = shifted, words
        shifts += 1


@kernel
def _count_all_edits(
    output: Ragged,
    references: Ragged,
    costs: np.ndarray,
    band: np.ndarray,
    scratch: np.ndarray,
    edits: np.ndarray,
) -> None:
    for row in range(len(edits)):
        length = output.offsets[row + 1] - output.offsets[row]
        reference = references.values[references.offsets[row] : references.offsets[row + 1]]
        if length == 0:
            edits[row] = len(reference)
            continue
        for position in range(length):
            scratch[_WORDS, position] = output.values[output.offsets[row] + position]
        _lay_out_band(band, length, len(reference))
        edits[row] = _count_edits(length, reference, costs, band, scratch)


def count_edits(output: Ragged, reference: Ragged) -> np.ndarray:
    """The insertions, deletions, substitutions and shifts that turn each sentence into its reference."""
    if output.row_count != reference.row_count:
        raise ValueError("TER needs a reference for each sentence")
    longest = int(max(output.lengths().max(initial=0), reference.lengths().max(initial=0))) + 1
    costs = np.empty(longest * (2 * _BEAM + 5), dtype=np.int64)
    band, scratch = np.empty((longest, 3), dtype=np.int64), np.empty((5, longest), dtype=np.int64)
    edits = np.empty(output.row_count, dtype=np.int64)
    _count_all_edits(output, reference, costs, band, scratch, edits)
    return edits


def ter_statistics(output: Ragged, references: Sequence[Ragged]) -> np.ndarray:
    """Per sentence: the fewest edits to any reference, and the references' mean length."""
    edits = np.min([count_edits(output, reference) for reference in references], axis=0)
    return np.column_stack([edits, np.mean([reference.lengths() for reference in references], axis=0)])


def ter(sums: np.ndarray) -> np.ndarray:
    edits, length = sums[..., 0], sums[..., 1]
    return 100 * np.where(length > 0, ratio(edits, length), edits > 0)
