"""A back-off language model in the form that is fast to query: an automaton whose state is one integer.

A state stands for the longest end of the history that can still change a probability, so two histories
with equal states score every continuation alike. States are numbered shortest first, and their arcs lie in
that order: the many long n-grams, which few queries reach, keep to pages of their own.
"""

from typing import NamedTuple

import numpy as np

from hybridmt.runtime.hashing import home_slot, mix, next_slot
from hybridmt.runtime.kernels import inlined, int32, int64, kernel
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.vocabulary import END, START, UNKNOWN

NO_CONTEXT = 0  # the state of the empty history
FREE = -1  # the word in a slot without an arc
_FEW_ARCS = 4  # so few are searched quickly even with no free slot among them

ARC = np.dtype([("word", "<i4"), ("log_prob", "<f4"), ("next_state", "<i4")], align=True)
# `followers` has a bit set for each word with an arc from here. Most failing queries end at this test.
# The slots from `first` to the next state's `first` are a hash table of this state's arcs.
STATE = np.dtype([("backoff", "<f4"), ("shorter", "<i4"), ("followers", "<u4"), ("first", "<u4")], align=True)


class LanguageModel(NamedTuple):
    unigrams: np.ndarray  # an ARC per word id; that of <unk> where the model lacks the word
    arcs: np.ndarray  # ARC
    states: np.ndarray  # STATE, and one more that only marks the end of the slots


@inlined
def _follower_bit(word: int) -> int:
    return 1 << (word & 31)


@inlined
def slot_of(arcs: np.ndarray, states: np.ndarray, state: int, word: int) -> int:
    """Where the state's arc for this word is, if it has one; or else a free slot, if it has one."""
    first = int64(states[state]["first"])
    size = int64(states[state + 1]["first"]) - first
    slot = home_slot(mix(0, word), size)
    for _ in range(size - 1):
        found = arcs[first + slot]["word"]
        if found == word or found == FREE:  # noqa: SIM109 (a tuple would be searched in a loop)
            break
        slot = next_slot(slot, size)
    return first + slot


@inlined
def advance(model: LanguageModel, state: int, word: int) -> tuple[float, int]:
    """log10 p(word | state), and the state after it. Ids past the vocabulary are unknown words."""
    unigram = model.unigrams[word if word < len(model.unigrams) else UNKNOWN]
    word = unigram["word"]
    backoff = 0.0
    while state != NO_CONTEXT:
        context = model.states[state]
        if context["followers"] & _follower_bit(word):
            arc = model.arcs[slot_of(model.arcs, model.states, state, word)]
            if arc["word"] == word:
                return backoff + arc["log_prob"], arc["next_state"]
        backoff += context["backoff"]
        state = context["shorter"]
    return backoff + unigram["log_prob"], unigram["next_state"]


@inlined
def start_state(model: LanguageModel) -> int:
    return model.unigrams[START]["next_state"]


def new_arcs(words: np.ndarray, log_probs: np.ndarray, next_states: np.ndarray) -> np.ndarray:
    arcs = np.empty(len(words), dtype=ARC)
    arcs["word"], arcs["log_prob"], arcs["next_state"] = words, log_probs, next_states
    return arcs


def unigram_table(arcs: np.ndarray) -> np.ndarray:
    """The unigrams by word id, from a list of them that has <unk>."""
    table = np.repeat(arcs[arcs["word"] == UNKNOWN], arcs["word"].max() + 1)
    table[arcs["word"]] = arcs
    return table


def slot_counts(arc_counts: np.ndarray) -> np.ndarray:
    """How many slots states with so many arcs take."""
    return arc_counts + (arc_counts > _FEW_ARCS) * (arc_counts // 2)


def lay_out(arcs: np.ndarray, owners: np.ndarray, backoffs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slots and the states for a list of arcs, each with the number of the state that it leaves.

    There is a state for each back-off weight. The caller fills in `shorter`.
    """
    states = np.zeros(len(backoffs) + 1, dtype=STATE)
    states["backoff"][:-1] = backoffs
    states["first"] = offsets_of(slot_counts(np.bincount(owners, minlength=len(backoffs))))
    slots = np.zeros(states["first"][-1], dtype=ARC)
    slots["word"] = FREE
    _place(arcs, np.ascontiguousarray(owners, dtype=np.int32), slots, states)
    return slots, states


@kernel
def _place(arcs: np.ndarray, owners: np.ndarray, slots: np.ndarray, states: np.ndarray) -> None:
    for number in range(len(arcs)):
        state, word = owners[number], arcs[number]["word"]
        slots[slot_of(slots, states, state, word)] = arcs[number]
        states[state]["followers"] |= _follower_bit(word)


@kernel
def _score_sentences(model: LanguageModel, sentences: Ragged, log_probs: np.ndarray) -> None:
    for sentence in range(len(log_probs)):
        state = start_state(model)
        for position in range(sentences.offsets[sentence], sentences.offsets[sentence + 1]):
            log_prob, state = advance(model, state, sentences.values[position])
            log_probs[sentence] += log_prob
        log_probs[sentence] += advance(model, state, int32(END))[0]


def score_sentences(model: LanguageModel, sentences: Ragged) -> np.ndarray:
    """log10 of each sentence's probability, with <s> before it and </s> after it."""
    log_probs = np.zeros(sentences.row_count)
    _score_sentences(model, sentences, log_probs)
    return log_probs
