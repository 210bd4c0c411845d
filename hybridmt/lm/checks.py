"""Checking stored language models. See `core.checks`."""

from pathlib import Path

import numpy as np

from hybridmt.core.arrays import load_struct
from hybridmt.core.checks import LARGEST_SCORE, blocks, is_within, require, require_form, require_scores
from hybridmt.lm.automaton import ARC, NO_CONTEXT, STATE, LanguageModel
from hybridmt.lm.neural.model import NeuralModel
from hybridmt.text.vocabulary import MARKERS


def check_ngram_model(folder: Path, vocabulary_size: int) -> None:
    """Every query must stay inside the arrays, and end."""
    unigrams, arcs, states = load_struct(folder, LanguageModel)
    for array, dtype in ((unigrams, ARC), (arcs, ARC), (states, STATE)):
        require_form(array, dtype)
    require(len(MARKERS) <= len(unigrams) <= vocabulary_size, "the words are not those of the vocabulary")
    for array in (unigrams, arcs):
        for _, block in blocks(array):
            require(is_within(block["word"], 0, len(unigrams)), "a word is out of range")
            for field in ("state", "next_state"):
                require(is_within(block[field], 0, len(states)), "a state is out of range")
            require(is_within(block["log_prob"], -np.inf, LARGEST_SCORE), "a probability is out of range")
    has_free_slot = any((block["state"] == NO_CONTEXT).any() for _, block in blocks(arcs))
    require(has_free_slot, "the hash table has no free slot")
    for start, block in blocks(states):
        shorter, own = block["shorter"], np.maximum(np.arange(start, start + len(block)), NO_CONTEXT + 1)
        require(((shorter >= NO_CONTEXT) & (shorter < own)).all(), "backing off would not end")
        require(is_within(block["backoff"], -np.inf, LARGEST_SCORE), "a back-off weight is out of range")


def check_neural_model(folder: Path) -> None:
    model = load_struct(folder, NeuralModel)
    require(model.is_sound(), "one has the wrong type or shape")
    for array in model:
        if isinstance(array, np.ndarray) and array.dtype == np.float32:
            require_scores(array, array.shape)
