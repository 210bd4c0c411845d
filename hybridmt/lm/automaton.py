"""A back-off language model in the form that is fast to query: an automaton whose state is one integer.

A state stands for the longest end of the history that can still change a probability, so two histories
with equal states score every continuation alike.
"""

from typing import NamedTuple

import numpy as np

from hybridmt.corpora.ngrams import ROOT, unpack
from hybridmt.lm.ngrams import NGrams
from hybridmt.runtime.hashing import home_slot, mix, next_slot
from hybridmt.runtime.kernels import inlined, int32, int64, kernel
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import END, START, UNKNOWN

NO_CONTEXT = 0  # the state of the empty history
_LOAD_FACTOR = 0.7

# `state` is NO_CONTEXT in a free slot of the table, since unigrams are kept apart.
ARC = np.dtype([("state", "<i4"), ("word", "<i4"), ("log_prob", "<f4"), ("next_state", "<i4")], align=True)
# `followers` has a bit set for each word with an arc from here. Most failing queries end at this test.
STATE = np.dtype([("backoff", "<f4"), ("shorter", "<i4"), ("followers", "<u4")], align=True)


class LanguageModel(NamedTuple):
    unigrams: np.ndarray  # an ARC per word id; that of <unk> where the model lacks the word
    arcs: np.ndarray  # a hash table of ARC, keyed by state and word
    states: np.ndarray  # STATE


@inlined
def _follower_bit(word: int) -> int:
    return 1 << (word & 31)


@inlined
def _slot_of(arcs: np.ndarray, state: int, word: int) -> int:
    """Where this arc is, or the free slot where it would go."""
    slot = home_slot(mix(int64(state) << 32, word), len(arcs))
    while arcs[slot]["state"] != NO_CONTEXT and (arcs[slot]["state"] != state or arcs[slot]["word"] != word):
        slot = next_slot(slot, len(arcs))
    return slot


@inlined
def advance(model: LanguageModel, state: int, word: int) -> tuple[float, int]:
    """log10 p(word | state), and the state after it. Ids past the vocabulary are unknown words."""
    unigram = model.unigrams[word if word < len(model.unigrams) else UNKNOWN]
    word = unigram["word"]
    backoff = 0.0
    while state != NO_CONTEXT:
        context = model.states[state]
        if context["followers"] & _follower_bit(word):
            arc = model.arcs[_slot_of(model.arcs, state, word)]
            if arc["state"] != NO_CONTEXT:
                return backoff + arc["log_prob"], arc["next_state"]
        backoff += context["backoff"]
        state = context["shorter"]
    return backoff + unigram["log_prob"], unigram["next_state"]


@inlined
def start_state(model: LanguageModel) -> int:
    return model.unigrams[START]["next_state"]


@kernel
def _add_arcs(model: LanguageModel, ngrams: NGrams, state_of: np.ndarray) -> None:
    """Enter the n-grams above unigrams. They come shortest first, so each can look up its own suffix."""
    for node in range(ngrams.level_offsets[1], len(state_of)):
        key = ngrams.trie.keys[node]
        state, word = state_of[key >> 32], int32(key & 0xFFFFFFFF)
        _, next_state = advance(model, model.states[state]["shorter"], word)
        if state_of[node] != NO_CONTEXT:
            model.states[state_of[node]]["shorter"] = next_state
            next_state = state_of[node]
        arc = model.arcs[_slot_of(model.arcs, state, word)]
        arc["state"], arc["word"] = state, word
        arc["log_prob"], arc["next_state"] = ngrams.log_probs[node], next_state
        model.states[state]["followers"] |= _follower_bit(word)


def compile_model(ngrams: NGrams) -> LanguageModel:
    """The automaton that gives the same probabilities as the list."""
    parents, words = unpack(ngrams.trie.keys)
    is_state = ngrams.backoffs != 0
    is_state[ngrams.level_offsets[-2] :] = False
    is_state[parents[1:]] = is_state[ROOT] = True
    state_of = np.where(is_state, np.cumsum(is_state, dtype=np.int32) - 1, NO_CONTEXT)
    states = np.zeros(np.count_nonzero(is_state), dtype=STATE)
    states["backoff"] = ngrams.backoffs[is_state]

    nodes = np.arange(*ngrams.level_offsets[:2])
    node_of_word = np.full(words[nodes].max() + 1, nodes[words[nodes] == UNKNOWN][0])
    node_of_word[words[nodes]] = nodes
    unigrams = np.zeros(len(node_of_word), dtype=ARC)
    unigrams["word"] = words[node_of_word]
    unigrams["log_prob"] = ngrams.log_probs[node_of_word]
    unigrams["next_state"] = state_of[node_of_word]

    arcs = np.zeros(int((len(words) - len(nodes)) / _LOAD_FACTOR) + 1, dtype=ARC)
    model = LanguageModel(unigrams, arcs, states)
    _add_arcs(model, ngrams, state_of)
    return model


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
