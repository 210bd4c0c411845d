"""Stack decoding with cube pruning (Huang and Chiang 2007), asking the language models lazily.

A cube pairs a group of hypotheses, best first, with the options of one source span, best first. A cell waits
on the agenda with a guess at its score, which costs no language model query. When its turn comes, it is
scored and offers its neighbours; it enters the stack once its true score is the best that is left.
"""

from typing import NamedTuple

import numpy as np

from hybridmt.corpora.ngrams import MISSING
from hybridmt.runtime.kernels import inlined, inner, int64
from hybridmt.smt.decoder.agenda import BUCKETS, Agenda, bucket_at, clear_agenda, new_agenda, put, take
from hybridmt.smt.decoder.future_cost import fill_span_estimates, future_score
from hybridmt.smt.decoder.graph import EMPTY_HYPOTHESIS, NONE, SAME_GROUP, Graph, close_stack
from hybridmt.smt.features.coverage import cover, distortion, overlaps
from hybridmt.smt.features.language_model import new_caches
from hybridmt.smt.features.scorer import (
    DISTORTION,
    GAP,
    LAST_END,
    WINDOW,
    Extension,
    Scorer,
    extend,
    order_score,
    write_first_state,
)
from hybridmt.text.ragged import Ragged

_CUBE = np.dtype(
    [
        ("future", "<f8"),
        ("guess", "<f8"),  # at its corner
        ("start", "<i4"),
        ("end", "<i4"),
        ("gap", "<i4"),
        ("window", "<i4"),
        ("first_rank", "<i4"),
        ("rank_end", "<i4"),
    ],
    align=True,
)
# `rank` is an index into the ranked options. The first cells of a stack are its cubes' corners.
_CELL = np.dtype([("cube", "<i4"), ("hypothesis", "<i4"), ("rank", "<i4"), ("has_offered", "?")], align=True)

_BUCKETS_PER_UNIT = 128  # a unit of score is the sum of the weights' sizes
_HEAD_START = 12  # buckets that a guess has over a true score, since context may well improve on it
_CELLS_PER_POP = 20  # room for neighbours; about four are offered


class Limits(NamedTuple):
    pop_limit: int
    distortion_limit: int
    score_unit: float


class Beam(NamedTuple):
    """The limits of the search, and room for filling one stack."""

    pop_limit: int
    distortion_limit: int
    buckets_per_score: float
    span_estimates: np.ndarray
    cubes: np.ndarray
    cells: np.ndarray
    agenda: Agenda
    lm_caches: np.ndarray


def new_beam(length: int, width: int, limits: Limits, language_models: int) -> Beam:
    """For sentences of up to `length` words and phrases of up to `width`."""
    pop_limit, distortion_limit, score_unit = limits
    # A group can take any phrase from its gap, or one that lies within the distortion limit of the gap.
    cubes = pop_limit * (width + distortion_limit**2 // 2)
    cells = cubes + _CELLS_PER_POP * pop_limit
    return Beam(
        pop_limit,
        distortion_limit,
        _BUCKETS_PER_UNIT / score_unit,
        np.empty((length + 1, length + 1), dtype=np.float32),
        np.empty(cubes, dtype=_CUBE),
        np.empty(cells, dtype=_CELL),
        new_agenda(cells),
        new_caches(language_models),
    )


@inner
def search(scorer: Scorer, phrase_at: np.ndarray, ranked: Ragged, beam: Beam, graph: Graph) -> int:
    """Build one sentence's search graph, and return its best whole translation."""
    fill_span_estimates(phrase_at, ranked, scorer.options, beam.span_estimates)
    graph.hypotheses[EMPTY_HYPOTHESIS]["score"] = 0
    write_first_state(scorer, graph.states[EMPTY_HYPOTHESIS])
    first, last = 0, 1
    for stack in range(len(phrase_at) + 1):
        if stack:
            cubes, top = _open_cubes(scorer, phrase_at, ranked, beam, graph, stack)
            is_last = stack == len(phrase_at)
            first, last = last, _fill_stack(scorer, ranked.values, beam, graph, cubes, top, last, is_last)
        close_stack(graph, stack, first, last)
    return graph.groups[graph.group_offsets[len(phrase_at)]]


@inlined
def _open_cubes(
    scorer: Scorer, phrase_at: np.ndarray, ranked: Ragged, beam: Beam, graph: Graph, stack: int
) -> tuple[int, float]:
    """Write each cube that leads into this stack, and its corner. Return how many, and the best guess."""
    length, width = phrase_at.shape
    count, top, limit = 0, -np.inf, beam.distortion_limit
    for words in range(1, min(width, stack) + 1):
        for group in range(graph.group_offsets[stack - words], graph.group_offsets[stack - words + 1]):
            best = graph.groups[group]
            state = graph.states[best]
            gap, window = int64(state[GAP]), int64(state[WINDOW])
            # A phrase past the gap must also end close enough to jump back to it.
            last_start = min(gap + max(limit - words, 0), state[LAST_END] + limit, length - words)
            for start in range(gap, last_start + 1):
                phrase, end = phrase_at[start, words - 1], start + words
                if phrase == MISSING or overlaps(gap, window, start, end):
                    continue
                next_gap, next_window = cover(gap, window, start, end)
                cube, rank = beam.cubes[count], ranked.offsets[phrase]
                cube["start"], cube["end"], cube["gap"], cube["window"] = start, end, next_gap, next_window
                cube["first_rank"], cube["rank_end"] = rank, ranked.offsets[phrase + 1]
                cube["future"] = future_score(beam.span_estimates, next_gap, next_window, length)
                if next_gap < length:  # reaching the gap will take at least this much distortion
                    cube["future"] += scorer.weights[DISTORTION] * distortion(end, next_gap)
                cube["guess"] = _new_cell(scorer, ranked.values, beam, graph, count, count, best, rank)
                count, top = count + 1, max(top, cube["guess"])
    return count, top


@inlined
def _fill_stack(
    scorer: Scorer,
    ranked: np.ndarray,
    beam: Beam,
    graph: Graph,
    cubes: int,
    top: float,
    free: int,
    is_last: bool,
) -> int:
    """Pop cells into hypotheses from `free` on, and return where they end."""
    agenda, scale = beam.agenda, beam.buckets_per_score
    clear_agenda(agenda)
    for corner in range(cubes):
        put(agenda, bucket_at((top - beam.cubes[corner]["guess"]) * scale, 0), corner)
    limit, cells, bucket = free + beam.pop_limit, cubes, 0
    while free < limit and bucket < BUCKETS:
        number = take(agenda, bucket)
        if number == NONE:
            bucket += 1
            continue
        cell = beam.cells[number]
        score = _score_cell(scorer, ranked, beam, graph, number, free, is_last)
        due = bucket_at((top - score) * scale + _HEAD_START, bucket)
        if due == bucket:
            free += 1
        else:
            put(agenda, due, number)
        if not cell["has_offered"] and cells + 2 <= len(beam.cells):
            cell["has_offered"] = True
            cells = _offer_neighbours(scorer, ranked, beam, graph, number, cells, top, bucket)
    return free


@inlined
def _offer_neighbours(
    scorer: Scorer,
    ranked: np.ndarray,
    beam: Beam,
    graph: Graph,
    number: int,
    cells: int,
    top: float,
    bucket: int,
) -> int:
    """Queue the next option; and from a first option, the next hypothesis. So no cell is offered twice."""
    cell = beam.cells[number]
    cube = beam.cubes[cell["cube"]]
    for direction in range(1 + (cell["rank"] == cube["first_rank"])):
        hypothesis = graph.worse[cell["hypothesis"], SAME_GROUP] if direction else cell["hypothesis"]
        rank = cell["rank"] + 1 - direction
        if hypothesis != NONE and rank < cube["rank_end"]:
            guess = _new_cell(scorer, ranked, beam, graph, cells, cell["cube"], hypothesis, rank)
            put(beam.agenda, bucket_at((top - guess) * beam.buckets_per_score, bucket), cells)
            cells += 1
    return cells


@inlined
def _new_cell(
    scorer: Scorer,
    ranked: np.ndarray,
    beam: Beam,
    graph: Graph,
    number: int,
    cube_number: int,
    hypothesis: int,
    rank: int,
) -> float:
    """Write a cell, and guess its score with the future's, without asking the language models."""
    cell, cube, option = beam.cells[number], beam.cubes[cube_number], ranked[rank]
    cell["cube"], cell["hypothesis"], cell["rank"], cell["has_offered"] = cube_number, hypothesis, rank, False
    order = order_score(scorer, graph.states[hypothesis], cube["start"], cube["end"], option)
    return graph.hypotheses[hypothesis]["score"] + scorer.options[option]["estimate"] + order + cube["future"]


@inlined
def _score_cell(
    scorer: Scorer, ranked: np.ndarray, beam: Beam, graph: Graph, number: int, free: int, is_last: bool
) -> float:
    """Write a cell's hypothesis to the arena's first free place, and return its score with the future's."""
    cell = beam.cells[number]
    cube, previous, option = beam.cubes[cell["cube"]], cell["hypothesis"], ranked[cell["rank"]]
    step = Extension(cube["start"], cube["end"], cube["gap"], cube["window"], is_last)
    gain = extend(
        scorer,
        beam.lm_caches,
        graph.states[previous],
        step,
        option,
        graph.states[free],
        graph.lm_scores[free],
    )
    hypothesis = graph.hypotheses[free]
    hypothesis["score"] = graph.hypotheses[previous]["score"] + gain
    hypothesis["previous"], hypothesis["option"] = previous, option
    hypothesis["start"], hypothesis["end"] = step.start, step.end
    return hypothesis["score"] + cube["future"]
