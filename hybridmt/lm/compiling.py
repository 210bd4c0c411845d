"""From a list of n-grams, as another tool's ARPA file has it, to the automaton."""

import numpy as np

from hybridmt.corpora.ngrams import ROOT, unpack
from hybridmt.lm.automaton import (
    NO_CONTEXT,
    LanguageModel,
    advance,
    lay_out,
    new_arcs,
    slot_of,
    unigram_table,
)
from hybridmt.lm.ngrams import NGrams
from hybridmt.runtime.kernels import kernel


def compile_model(ngrams: NGrams) -> LanguageModel:
    """The automaton that gives the same probabilities as the list."""
    parents, words = unpack(ngrams.trie.keys)
    is_state = ngrams.backoffs != 0
    is_state[ngrams.level_offsets[-2] :] = False
    is_state[parents[1:]] = is_state[ROOT] = True
    state_of = np.where(is_state, np.cumsum(is_state, dtype=np.int32) - 1, NO_CONTEXT)
    arcs = new_arcs(words, ngrams.log_probs, state_of)
    first, longer = ngrams.level_offsets[:2]
    owners = state_of[parents[longer:]]
    model = LanguageModel(
        unigram_table(arcs[first:longer]), *lay_out(arcs[longer:], owners, ngrams.backoffs[is_state])
    )
    _link_suffixes(model, arcs[longer:], owners)
    return model


@kernel
def _link_suffixes(model: LanguageModel, arcs: np.ndarray, owners: np.ndarray) -> None:
    """An n-gram that is a state backs off to its suffix's state, and any other leads there.

    The n-grams come shortest first, so each can look its suffix up.
    """
    for number in range(len(arcs)):
        state, word, own = owners[number], arcs[number]["word"], arcs[number]["next_state"]
        _, suffix = advance(model, model.states[state]["shorter"], word)
        if own == NO_CONTEXT:
            model.arcs[slot_of(model.arcs, model.states, state, word)]["next_state"] = suffix
        else:
            model.states[own]["shorter"] = suffix
