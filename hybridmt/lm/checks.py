"""Checking stored language models. See `core.checks`."""

from pathlib import Path

import numpy as np

from hybridmt.core.arrays import load_struct
from hybridmt.core.checks import LARGEST_SCORE, blocks, is_within, require, require_form, require_scores
from hybridmt.lm import format_1
from hybridmt.lm.automaton import ARC, FREE, NO_CONTEXT, STATE, LanguageModel
from hybridmt.lm.neural.model import NeuralModel
from hybridmt.text.vocabulary import MARKERS


def check_ngram_model(folder: Path, vocabulary_size: int) -> None:
    check_automaton(load_struct(folder, LanguageModel), vocabulary_size)


def check_automaton(model: LanguageModel, vocabulary_size: int) -> None:
    """Every query must stay inside the arrays, and end. A model of format 1 must be fit to upgrade."""
    unigrams, arcs, states = model
    is_old = format_1.has_format_1(model)
    arc, state = (format_1.ARC, format_1.STATE) if is_old else (ARC, STATE)
    for array, dtype in ((unigrams, arc), (arcs, arc), (states, state)):
        require_form(array, dtype)
    require(len(MARKERS) <= len(unigrams) <= vocabulary_size, "the words are not those of the vocabulary")
    state_count = len(states) if is_old else len(states) - 1
    for array in (unigrams, arcs):
        for _, block in blocks(array):
            lowest = FREE if array is arcs and not is_old else 0
            require(is_within(block["word"], lowest, len(unigrams)), "a word is out of range")
            for field in ("state", "next_state") if is_old else ("next_state",):
                require(is_within(block[field], 0, state_count), "a state is out of range")
            require(is_within(block["log_prob"], -np.inf, LARGEST_SCORE), "a probability is out of range")
    for start, block in blocks(states[:state_count]):
        shorter, own = block["shorter"], np.maximum(np.arange(start, start + len(block)), NO_CONTEXT + 1)
        require(((shorter >= NO_CONTEXT) & (shorter < own)).all(), "backing off would not end")
        require(is_within(block["backoff"], -np.inf, LARGEST_SCORE), "a back-off weight is out of range")
        if not is_old:
            sizes = states[start + 1 :][: len(block)]["first"] - block["first"].astype(np.int64)
            require((sizes >= (block["followers"] != 0)).all(), "a state lacks its slots")
    require(is_old or states[-1]["first"] == len(arcs), "the states do not cover the slots")


def check_neural_model(folder: Path) -> None:
    model = load_struct(folder, NeuralModel)
    require(model.is_sound(), "one has the wrong type or shape")
    for array in model:
        if isinstance(array, np.ndarray) and array.dtype == np.float32:
            require_scores(array, array.shape)
