"""An n-gram model as a feature. A phrase is scored once alone; search rescores only its first words."""

import math
from typing import NamedTuple

import numpy as np

from hybridmt.lm.automaton import NO_CONTEXT, LanguageModel, advance
from hybridmt.runtime.hashing import home_slot, mix
from hybridmt.runtime.kernels import inlined, int32, int64, kernel
from hybridmt.runtime.parallel import shard_ranges, thread_map
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import END

_LN_10 = math.log(10)  # the model's logarithms have base 10, and features' are natural
_CACHE_SLOTS = 1 << 14
_SHARD_OPTIONS = 10_000

# A word of an option, the state after it, and the log10 probability of the words after it in the option.
_WORD = np.dtype([("word", "<i4"), ("state", "<i4"), ("rest", "<f4")], align=True)
_CACHED = np.dtype([("query", "<i8"), ("log_prob", "<f4"), ("state", "<i4")], align=True)


class LanguageModelFeature(NamedTuple):
    """A model, with what it makes of a batch's options when nothing precedes them."""

    model: LanguageModel
    words: Ragged  # of _WORD


def score_alone(
    model: LanguageModel, options: Ragged, threads: int = 1
) -> tuple[LanguageModelFeature, np.ndarray]:
    """The feature for these target phrases, and each one's log probability with no context."""
    words = np.empty(len(options.values), dtype=_WORD)
    words["word"] = options.values
    feature = LanguageModelFeature(model, Ragged(words, options.offsets))
    log_probs = np.empty(options.row_count, dtype=np.float32)

    def work(rows: range) -> None:
        _score_alone(feature, rows.start, rows.stop, log_probs)

    shards = shard_ranges(options.row_count, _SHARD_OPTIONS)
    list(thread_map(work, shards, threads if len(shards) > 1 else 1))
    return feature, log_probs


@kernel
def _score_alone(feature: LanguageModelFeature, first: int, last: int, log_probs: np.ndarray) -> None:
    words, offsets = feature.words
    for option in range(first, last):
        total, state = 0.0, int32(NO_CONTEXT)
        for position in range(offsets[option], offsets[option + 1]):
            log_prob, state = advance(feature.model, state, words[position]["word"])
            total += log_prob
            words[position]["state"], words[position]["rest"] = state, -total
        for position in range(offsets[option], offsets[option + 1]):
            words[position]["rest"] += total
        log_probs[option] = total * _LN_10


def new_caches(models: int) -> np.ndarray:
    """For each model, room to remember recent answers."""
    caches = np.empty((models, _CACHE_SLOTS), dtype=_CACHED)
    caches["query"] = -1
    return caches


@inlined
def append_option(
    feature: LanguageModelFeature, cache: np.ndarray, state: int, option: int
) -> tuple[float, int]:
    """The log probability of an option's words after `state`, and the state after them."""
    query = int64(state) << 32 | option
    cached = cache[home_slot(mix(0, query), _CACHE_SLOTS)]
    if cached["query"] != query:
        words, offsets = feature.words
        total = 0.0
        for position in range(offsets[option], offsets[option + 1]):
            log_prob, state = advance(feature.model, state, words[position]["word"])
            total += log_prob
            if state == words[position]["state"]:  # what came before the phrase matters no longer
                total += words[position]["rest"]
                state = words[offsets[option + 1] - 1]["state"]
                break
        cached["query"], cached["log_prob"], cached["state"] = query, total * _LN_10, state
    return cached["log_prob"], cached["state"]


@inlined
def end_sentence(feature: LanguageModelFeature, state: int) -> float:
    return advance(feature.model, state, int32(END))[0] * _LN_10
