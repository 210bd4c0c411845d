"""A slot for each pair of words that meet in a sentence pair. Arrays indexed by slot hold their counts.

A *cell* is one source token with one target token of the same pair. Cells run pair by pair, and within a
pair source token by source token.
"""

from typing import NamedTuple

import numpy as np

from hybridmt.runtime.hashing import home_slot, mix, next_slot
from hybridmt.runtime.kernels import inlined, kernel
from hybridmt.runtime.parallel import thread_map
from hybridmt.text.ragged import Ragged, offsets_of

EMPTY = -1


class SlotTable(NamedTuple):
    """Each source word owns a small hash table of target words, so its slots lie together in memory."""

    targets: np.ndarray  # the target word in each slot, or EMPTY
    starts: np.ndarray  # the first slot of each source word


def build_slot_table(source: Ragged, target: Ragged, threads: int) -> SlotTable:
    """Word ids must count up from 0 without gaps, and no sentence may be empty."""
    pairs_of_word = Ragged(np.empty_like(source.values), offsets_of(np.bincount(source.values)))
    _index_pairs(source, pairs_of_word.offsets.copy(), pairs_of_word.values)
    target_word_count = int(target.values.max()) + 1
    starts = np.zeros(pairs_of_word.row_count + 1, dtype=np.int64)

    def visit_all_words(table: SlotTable, sizes: np.ndarray) -> None:
        # A word's slots depend on no other word, so how words are dealt to threads changes nothing.
        def visit(first: int) -> None:
            last_seen_with = np.full(target_word_count, EMPTY, dtype=np.int32)
            _visit_partners(pairs_of_word, target, first, threads, last_seen_with, table, sizes)

        list(thread_map(visit, range(threads), threads))

    sizes = np.zeros(pairs_of_word.row_count, dtype=np.int64)
    visit_all_words(SlotTable(np.empty(0, dtype=np.int32), starts), sizes)
    starts = offsets_of(sizes + sizes // 2 + 1)
    table = SlotTable(np.full(starts[-1], EMPTY, dtype=np.int32), starts)
    visit_all_words(table, sizes)
    return table


def look_up_cells(table: SlotTable, source: Ragged, target: Ragged) -> np.ndarray:
    """Each cell's slot, counted from the first slot of its source word."""
    slots = np.empty(source.lengths() @ target.lengths(), dtype=np.uint32)
    _look_up_cells(table, source, target, slots)
    return slots


def slots_of_partners(table: SlotTable, partners: np.ndarray) -> np.ndarray:
    """The slots of the pairs (`word`, `partners[word]`) that have one."""
    wanted = np.repeat(partners, np.diff(table.starts))
    return np.flatnonzero((wanted == table.targets) & (wanted != EMPTY))


@inlined
def _probe(targets: np.ndarray, word: int) -> int:
    """Where `word` is, or belongs, among one source word's slots."""
    slot = home_slot(mix(0, word), len(targets))
    while targets[slot] != word and targets[slot] != EMPTY:
        slot = next_slot(slot, len(targets))
    return slot


@kernel
def _index_pairs(source: Ragged, next_place: np.ndarray, pairs: np.ndarray) -> None:
    for pair in range(len(source.offsets) - 1):
        for token in range(source.offsets[pair], source.offsets[pair + 1]):
            pairs[next_place[source.values[token]]] = pair
            next_place[source.values[token]] += 1


@kernel
def _visit_partners(
    pairs_of_word: Ragged,
    target: Ragged,
    first: int,
    stride: int,
    last_seen_with: np.ndarray,
    table: SlotTable,
    sizes: np.ndarray,
) -> None:
    """Count the target words that each source word meets, and enter them if `table` has slots for them."""
    for word in range(first, len(sizes), stride):
        targets = table.targets[table.starts[word] : table.starts[word + 1]]
        size = 0
        for place in range(pairs_of_word.offsets[word], pairs_of_word.offsets[word + 1]):
            pair = pairs_of_word.values[place]
            for token in range(target.offsets[pair], target.offsets[pair + 1]):
                partner = target.values[token]
                if last_seen_with[partner] != word:
                    last_seen_with[partner] = word
                    size += 1
                    if len(targets):
                        targets[_probe(targets, partner)] = partner
        sizes[word] = size


@kernel
def _look_up_cells(table: SlotTable, source: Ragged, target: Ragged, slots: np.ndarray) -> None:
    cell = 0
    for pair in range(len(source.offsets) - 1):
        partners = target.values[target.offsets[pair] : target.offsets[pair + 1]]
        for token in range(source.offsets[pair], source.offsets[pair + 1]):
            word = source.values[token]
            targets = table.targets[table.starts[word] : table.starts[word + 1]]
            for j in range(len(partners)):
                slots[cell + j] = _probe(targets, partners[j])
            cell += len(partners)
