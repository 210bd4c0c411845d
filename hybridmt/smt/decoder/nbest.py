"""The best distinct translations in a search graph, found lazily.

A path is followed from the goal backwards. Wherever a hypothesis has a worse one recombined into it, the
detour is queued with its exact score. A path that reaches a hypothesis with the same words behind it as an
earlier path can only repeat that one's translations, so it is dropped there.
"""

from typing import NamedTuple

import numpy as np

from hybridmt.runtime.hashing import add_new, clear, mix
from hybridmt.runtime.kernels import inlined
from hybridmt.smt.decoder.graph import EMPTY_HYPOTHESIS, NONE, RECOMBINED, Graph
from hybridmt.smt.decoder.heap import drop_top, entry, index_of, push
from hybridmt.text.ragged import Ragged

# One hypothesis on a path. `score` is the whole path's, and `words` a hash of the words from here on.
_STEP = np.dtype(
    [("score", "<f8"), ("words", "<i8"), ("hypothesis", "<i4"), ("following", "<i4")], align=True
)


class Paths(NamedTuple):
    steps: np.ndarray
    heap: np.ndarray
    reached: np.ndarray
    found: np.ndarray  # the first step of each translation


@inlined
def _step_budget(length: int, size: int) -> int:
    """Room for `size` whole paths with their detours, and for several times as many that are dropped."""
    return size * (4 * length + 32)


def new_paths(length: int, size: int) -> Paths:
    steps = _step_budget(length, size)
    return Paths(
        np.empty(steps, dtype=_STEP),
        np.empty(steps, dtype=np.int64),
        np.empty(steps + 1, dtype=np.int64),
        np.empty(size, dtype=np.int32),
    )


@inlined
def find_paths(graph: Graph, goal: int, length: int, option_words: Ragged, paths: Paths) -> int:
    """Fill `paths.found`, best first, and return how many translations there are."""
    budget = _step_budget(length, len(paths.found))
    reached = paths.reached[: budget + 1]
    clear(reached)
    used = _add_step(paths.steps, 0, goal, NONE, graph.hypotheses[goal]["score"])
    queued = push(paths.heap, 0, entry(0.0, 0))
    found = 0
    while queued and found < len(paths.found) and used + 2 * length <= budget:
        number = index_of(paths.heap[0])
        queued = drop_top(paths.heap, queued)
        while True:
            step = paths.steps[number]
            hypothesis, detour = (
                graph.hypotheses[step["hypothesis"]],
                graph.worse[step["hypothesis"], RECOMBINED],
            )
            if detour != NONE:
                score = step["score"] - hypothesis["score"] + graph.hypotheses[detour]["score"]
                queued = push(paths.heap, queued, entry(score, used))
                used = _add_step(paths.steps, used, detour, step["following"], score)
            words = 0 if step["following"] == NONE else paths.steps[step["following"]]["words"]
            first_word, word_end = (
                option_words.offsets[hypothesis["option"]],
                option_words.offsets[hypothesis["option"] + 1],
            )
            for position in range(word_end - 1, first_word - 1, -1):
                words = mix(words, option_words.values[position])
            step["words"] = words
            if not add_new(reached, mix(words, hypothesis["previous"])):
                break
            if hypothesis["previous"] == EMPTY_HYPOTHESIS:
                paths.found[found] = number
                found += 1
                break
            number, used = used, _add_step(paths.steps, used, hypothesis["previous"], number, step["score"])
    return found


@inlined
def _add_step(steps: np.ndarray, used: int, hypothesis: int, following: int, score: float) -> int:
    steps[used]["hypothesis"], steps[used]["following"], steps[used]["score"] = hypothesis, following, score
    return used + 1
