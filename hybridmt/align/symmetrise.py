"""Merging the two directions' links by grow-diag-final-and (Koehn, Och and Marcu 2003)."""

import numpy as np

from hybridmt.align.links import pack_link
from hybridmt.runtime.kernels import inlined, kernel
from hybridmt.text.ragged import Ragged

# A cell's mark says which directions propose its link, until the link is chosen.
_BY_SOURCE, _BY_TARGET, _CHOSEN = 1, 2, 3
# Steps in source and target position: sides first, then corners.
_NEIGHBOURS = ((0, -1), (-1, 0), (0, 1), (1, 0), (-1, -1), (1, -1), (-1, 1), (1, 1))


def grow_diag_final_and(
    source_lengths: np.ndarray, target_lengths: np.ndarray, by_source: np.ndarray, by_target: np.ndarray
) -> Ragged:
    """Each pair's links. The boolean arrays say which cells the source tokens and the target tokens propose.

    Links that both directions propose are chosen. Neighbours that one proposes join them while they link
    a new word. Last come the remaining proposals whose words are both still unlinked.
    Candidates are tried in the order that gives the same links as Moses' symal.
    """
    marks = by_source * np.uint8(_BY_SOURCE) + by_target * np.uint8(_BY_TARGET)
    links = Ragged(np.empty(np.count_nonzero(marks), np.int32), np.zeros(len(source_lengths) + 1, np.int64))
    source_linked = np.empty(source_lengths.max(initial=0), dtype=np.bool_)
    target_linked = np.empty(target_lengths.max(initial=0), dtype=np.bool_)
    _symmetrise(source_lengths, target_lengths, marks, source_linked, target_linked, links)
    return Ragged(links.values[: links.offsets[-1]], links.offsets)


@kernel
def _symmetrise(
    source_lengths: np.ndarray,
    target_lengths: np.ndarray,
    all_marks: np.ndarray,
    source_flags: np.ndarray,
    target_flags: np.ndarray,
    links: Ragged,
) -> None:
    first_cell = link_count = 0
    for pair in range(len(source_lengths)):
        height, width = source_lengths[pair], target_lengths[pair]
        marks = all_marks[first_cell : first_cell + height * width]
        source_linked, target_linked = source_flags[:height], target_flags[:width]
        _intersect(marks, source_linked, target_linked)
        while _grow(marks, source_linked, target_linked):
            pass
        for direction in (_BY_TARGET, _BY_SOURCE):
            _final_and(marks, source_linked, target_linked, direction)
        for i in range(height):
            for j in range(width):
                if marks[i * width + j] == _CHOSEN:
                    links.values[link_count] = pack_link(i, j)
                    link_count += 1
        links.offsets[pair + 1] = link_count
        first_cell += height * width


@inlined
def _intersect(marks: np.ndarray, source_linked: np.ndarray, target_linked: np.ndarray) -> None:
    width = len(target_linked)
    for j in range(width):
        target_linked[j] = False
    for i in range(len(source_linked)):
        source_linked[i] = False
        for j in range(width):
            if marks[i * width + j] == _CHOSEN:
                source_linked[i] = target_linked[j] = True


@inlined
def _grow(marks: np.ndarray, source_linked: np.ndarray, target_linked: np.ndarray) -> bool:
    """One sweep over the chosen links. Says whether it chose any more."""
    height, width = len(source_linked), len(target_linked)
    grown = False
    for j in range(width):
        for i in range(height):
            if marks[i * width + j] != _CHOSEN:
                continue
            for source_step, target_step in _NEIGHBOURS:
                row, column = i + source_step, j + target_step
                proposed = 0 <= row < height and 0 <= column < width and marks[row * width + column] != 0
                if proposed and not (source_linked[row] and target_linked[column]):
                    marks[row * width + column] = _CHOSEN
                    source_linked[row] = target_linked[column] = grown = True
    return grown


@inlined
def _final_and(
    marks: np.ndarray, source_linked: np.ndarray, target_linked: np.ndarray, direction: int
) -> None:
    width = len(target_linked)
    for j in range(width):
        for i in range(len(source_linked)):
            if target_linked[j]:
                break
            if marks[i * width + j] == direction and not source_linked[i]:
                marks[i * width + j] = _CHOSEN
                source_linked[i] = target_linked[j] = True
