"""The two passes of estimation over the partitions.

The first counts. Its totals fix the discounts and everything's place, and the second smooths and writes.
Only an arc's next state lies outside its partition, and that needs no search: states of one length are
numbered by their words read backwards, so those that end in a word follow the order of that word's arcs.

Levels are numbered from the bigrams, which are level 0 and leave the states of one word.
"""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from hybridmt.core.arrays import ArrayWriter, load_array, load_struct, save_array, save_struct
from hybridmt.core.partitions import Partitions
from hybridmt.lm.automaton import ARC, NO_CONTEXT, STATE, lay_out, new_arcs, slot_counts, unigram_table
from hybridmt.lm.counting import Level, count_levels
from hybridmt.lm.kneser_ney import Tally, adjust_counts, choose_discounts, interpolate, logarithms, tally
from hybridmt.runtime.kernels import kernel
from hybridmt.runtime.parallel import thread_map
from hybridmt.text.ragged import offsets_of
from hybridmt.text.vocabulary import END, START, UNKNOWN

_RANKS = "ranks.npy"


class _Counted(NamedTuple):
    """One level of one partition."""

    folder: Path
    tally: Tally
    states: int
    slots: int


class Totals:
    """What the first pass learns. The n-grams themselves wait in `scratch`."""

    def __init__(self, scratch: Path, frequencies: np.ndarray, order: int) -> None:
        self._scratch, self.frequencies, self.order = scratch, frequencies, order
        self._last_word = int(np.flatnonzero(frequencies)[-1])
        self.partitions: list[list[_Counted]] = []
        self.arcs_by_word = np.zeros((order - 1, len(frequencies)), dtype=np.int32)  # by level

    def count(self, windows: Partitions, partition: int) -> list[_Counted]:
        """Count one partition. Threads may do so at once."""
        counted = []
        levels = adjust_counts(count_levels(windows.take(partition), self.order), self._last_word)
        for number, (level, tallied) in enumerate(levels):
            folder = self._scratch / f"{partition}-{number}"
            save_struct(folder, level)
            slots = int(slot_counts(np.bincount(level.ngrams["context"])).sum())
            counted.append(_Counted(folder, tallied, len(level.shorter), slots))
        return counted

    def add(self, partition: list[_Counted]) -> None:
        """Take in the next partition, and note each arc's rank among those with its level and word."""
        self.partitions.append(partition)
        for counted, arcs_by_word in zip(partition, self.arcs_by_word, strict=True):
            ngrams = load_struct(counted.folder, Level).ngrams
            ranks = np.empty(len(ngrams), dtype=np.int32)
            _rank(ngrams, arcs_by_word, ranks)
            save_array(counted.folder / _RANKS, ranks)

    def tallies(self) -> Iterator[np.ndarray]:
        for level in zip(*self.partitions, strict=True):
            corrections = [each.tally.correction for each in level if each.tally.correction is not None]
            yield sum([each.tally.plain for each in level] + corrections[-1:], np.zeros(1, dtype=int))


@kernel
def _rank(ngrams: np.ndarray, arcs_by_word: np.ndarray, ranks: np.ndarray) -> None:
    for number in range(len(ngrams)):
        word = ngrams[number]["word"]
        ranks[number] = arcs_by_word[word]
        arcs_by_word[word] += 1


class _Smoothing:
    """The second pass."""

    def __init__(self, totals: Totals) -> None:
        self._partitions, self._levels = totals.partitions, totals.order - 1
        # Level by level, and within a level partition by partition.
        in_order = [each for level in zip(*totals.partitions, strict=True) for each in level]
        self.first_states = NO_CONTEXT + 1 + offsets_of([each.states for each in in_order])
        self.first_slots = offsets_of([each.slots for each in in_order])

        is_known = totals.frequencies > 0
        is_known[UNKNOWN] = True
        words = np.flatnonzero(is_known)
        raw_counts = totals.frequencies[words]
        counts = totals.arcs_by_word[0, words] if self._levels else raw_counts.copy()
        counts[[UNKNOWN, START]] = 0
        unigrams = tally(counts, raw_counts, np.array([len(words) - 1]))
        discounts, *self._discounts = choose_discounts(
            [unigrams.plain + unigrams.correction, *totals.tallies()]
        )
        uniform = np.full(len(words), 1 / (len(words) - 1))  # over all that can be predicted: not <s>
        self._unigram_probs = np.zeros(len(is_known), dtype=np.float32)
        self._unigram_probs[words], _ = interpolate(np.zeros_like(words), counts, uniform, discounts)
        self._unigram_probs[START] = 1

        # By the length of a state less one, and by its last word: the first such state.
        self._first_ending_in = np.zeros((max(self._levels, 1), len(is_known)), dtype=np.int32)
        for level, sizes in enumerate([totals.frequencies > 0, *totals.arcs_by_word][: self._levels]):
            sizes[END] = 0
            first = self.first_states[level * len(self._partitions)]
            self._first_ending_in[level] = np.where(sizes, first + offsets_of(sizes)[:-1], NO_CONTEXT)
        log_probs = logarithms(self._unigram_probs[words])
        self.unigrams = unigram_table(new_arcs(words, log_probs, self._first_ending_in[0, words]))

    def pieces(self, partition: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each level, its number among all pieces, its slots and its states."""
        probs, next_states = self._unigram_probs, self._first_ending_in[0]
        for number, counted in enumerate(self._partitions[partition]):
            ngrams, shorter = load_struct(counted.folder, Level)
            contexts, words, suffixes = (ngrams[field].copy() for field in ("context", "word", "suffix"))
            probs, backoffs = interpolate(contexts, ngrams["count"], probs[suffixes], self._discounts[number])
            if number + 1 < self._levels:
                next_states = self._first_ending_in[number + 1][words] + load_array(counted.folder / _RANKS)
                next_states[words == END] = NO_CONTEXT
            else:
                next_states = next_states[suffixes]
            slots, states = lay_out(
                new_arcs(words, logarithms(probs), next_states), contexts, logarithms(backoffs)
            )
            piece, states = number * len(self._partitions) + partition, states[:-1]
            states["first"] += np.uint32(self.first_slots[piece])
            states["shorter"] = (
                shorter + self.first_states[piece - len(self._partitions)] if number else NO_CONTEXT
            )
            del ngrams, shorter, contexts, words, suffixes
            shutil.rmtree(counted.folder, ignore_errors=True)
            yield piece, slots, states


def write_model(folder: Path, totals: Totals, threads: int, advance: Callable[[int], None]) -> None:
    """Store the `LanguageModel`, with one `advance` for each partition."""
    smoothing, writing = _Smoothing(totals), Lock()
    save_array(folder / "unigrams.npy", smoothing.unigrams)
    with ArrayWriter(folder / "arcs.npy", ARC) as arcs, ArrayWriter(folder / "states.npy", STATE) as states:

        def write(partition: int) -> None:
            for piece, its_slots, its_states in smoothing.pieces(partition):
                with writing:
                    arcs.write_at(smoothing.first_slots[piece], its_slots)
                    states.write_at(smoothing.first_states[piece], its_states)

        for _ in thread_map(write, range(len(totals.partitions)), threads):
            advance(1)
        states.write_at(NO_CONTEXT, np.zeros(1, dtype=STATE))
        states.write_at(smoothing.first_states[-1], np.array([(0, 0, 0, smoothing.first_slots[-1])], STATE))
