"""From a language model's automaton back to its n-grams. The arrays are read in order, a piece at a time."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.core.arrays import ArrayWriter, chunks, load_array, release
from hybridmt.core.partitions import Partitions
from hybridmt.lm.automaton import FREE, NO_CONTEXT, LanguageModel
from hybridmt.lm.ngrams import MAX_ORDER
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.kernels import int64, kernel
from hybridmt.runtime.scratch import scratch_folder

_BLOCK = 1 << 16
_MOST_LEVELS = 100
_MOST_PARTITIONS = 1024
_BUFFER_BYTES = 1 << 26


class Level(NamedTuple):
    size: int  # how many n-grams have this length
    states: range  # those of them that are states


class Block(NamedTuple):
    """Some n-grams of one length."""

    words: np.ndarray  # a row for each
    log_probs: np.ndarray
    backoffs: np.ndarray


def _own_unigrams(model: LanguageModel) -> np.ndarray:
    return model.unigrams[model.unigrams["word"] == np.arange(len(model.unigrams))]


def _slots(model: LanguageModel, states: range) -> np.ndarray:
    return model.arcs[model.states[states.start]["first"] : model.states[states.stop]["first"]]


def levels_of(model: LanguageModel, least_order: int = 1) -> list[Level]:
    """The unigrams, the bigrams and so on."""
    levels: list[Level] = []
    arcs, states = _own_unigrams(model), range(NO_CONTEXT + 1)
    while states or len(levels) < least_order:
        if len(levels) == _MOST_LEVELS:
            raise UserError(f"The language model has n-grams of over {_MOST_LEVELS} words. Build it again.")
        # An n-gram leads either to its own state or to a shorter n-gram's.
        size, end = 0, states.stop
        for chunk in chunks(arcs):
            size += int(np.count_nonzero(chunk["word"] != FREE))
            end = max(end, int(chunk["next_state"].max()) + 1)
        states = range(states.stop, end)
        levels.append(Level(size, states))
        arcs = _slots(model, states)
    return levels


def list_ngrams(model: LanguageModel, levels: list[Level]) -> Generator[Block, None, None]:
    """All n-grams, shortest first.

    An arc has its n-gram's words and probability, but the back-off weight is with the state that it leads
    to. So such n-grams are sorted by that state, which also spells the contexts of the next level.
    """
    width = max(len(levels), MAX_ORDER)
    kind = np.dtype([("words", "<i4", (width,)), ("log_prob", "<f4"), ("state", "<i4")], align=True)
    entries = chunks(_unigram_entries(model, kind), _BLOCK)
    with scratch_folder() as scratch:
        for length, (_, states) in enumerate(levels, start=1):
            step = max(_BLOCK, -(-len(states) // _MOST_PARTITIONS))
            parts = [states[start : start + step] for start in range(0, len(states), step)]
            memory = min(_BUFFER_BYTES, len(states) * kind.itemsize)
            waiting = Partitions(scratch, kind, max(len(parts), 1), memory)
            for found in entries:
                is_state = found["state"] >= states.start
                own, others = found.compress(is_state), found.compress(~is_state)
                waiting.add(own, (own["state"] - states.start) // step)
                yield _block(others, length, np.zeros(len(others), dtype=np.float32))
            spellings = scratch / f"spellings-{length % 2}.npy"
            with ArrayWriter(spellings, np.int32, (length,)) as writer:
                for number, part in enumerate(parts):
                    for block in _in_state_order(model, part, waiting.take(number), length):
                        writer.append(block.words)
                        yield block
            entries = _extensions(model, states.start, spellings, kind)


def _unigram_entries(model: LanguageModel, kind: np.dtype) -> np.ndarray:
    unigrams = _own_unigrams(model)
    entries = np.zeros(len(unigrams), dtype=kind)
    entries["words"][:, 0] = unigrams["word"]
    entries["log_prob"], entries["state"] = unigrams["log_prob"], unigrams["next_state"]
    return entries


def _in_state_order(model: LanguageModel, states: range, entries: np.ndarray, length: int) -> Iterator[Block]:
    if not np.array_equal(np.bincount(places := entries["state"] - states.start), np.ones(len(states))):
        raise UserError("The language model has states that do not match its n-grams. Build it again.")
    order = np.empty(len(states), dtype=np.int64)
    order[places] = np.arange(len(entries))
    backoffs = model.states[states.start : states.stop]["backoff"].copy()
    release(model)
    for start in range(0, len(states), _BLOCK):
        yield _block(entries.take(order[start : start + _BLOCK]), length, backoffs[start : start + _BLOCK])


def _block(entries: np.ndarray, length: int, backoffs: np.ndarray) -> Block:
    return Block(entries["words"][:, :length].copy(), entries["log_prob"].copy(), backoffs)


def _extensions(model: LanguageModel, state: int, spellings: Path, kind: np.dtype) -> Iterator[np.ndarray]:
    """The n-grams whose contexts are the states from this one on, which have these spellings."""
    for contexts in chunks(load_array(spellings), _BLOCK // 4):
        entries = np.empty(len(_slots(model, range(state, state + len(contexts)))), dtype=kind)
        yield from chunks(entries[: _extend(model, state, contexts, entries)], _BLOCK)
        state += len(contexts)
        release(model)


@kernel
def _extend(model: LanguageModel, first_state: int, contexts: np.ndarray, entries: np.ndarray) -> int:
    count, length = 0, contexts.shape[1]
    for row in range(len(contexts)):
        state = first_state + row
        for slot in range(int64(model.states[state]["first"]), int64(model.states[state + 1]["first"])):
            arc, entry = model.arcs[slot], entries[count]
            for column in range(length):
                entry["words"][column] = contexts[row, column]
            entry["words"][length] = arc["word"]
            entry["log_prob"], entry["state"] = arc["log_prob"], arc["next_state"]
            count += arc["word"] != FREE
    return count
