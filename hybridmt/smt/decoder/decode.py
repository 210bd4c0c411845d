"""Decoding a shard of sentences in one call, so that a thread seldom needs the GIL."""

from typing import NamedTuple

import numpy as np

from hybridmt.runtime.kernels import inlined, kernel
from hybridmt.smt.decoder.cube_pruning import Beam, Limits, new_beam, search
from hybridmt.smt.decoder.graph import NONE, Graph, new_graph
from hybridmt.smt.decoder.nbest import Paths, find_paths, new_paths
from hybridmt.smt.decoder.options import Options, RankedOptions
from hybridmt.smt.features.scorer import Scorer, add_feature_values, state_width
from hybridmt.text.ragged import Ragged


class Decoded(NamedTuple):
    """The translations of a shard, sentence by sentence and best first."""

    list_sizes: np.ndarray  # per sentence
    scores: np.ndarray  # per translation, like the next two
    features: np.ndarray
    phrase_counts: np.ndarray
    phrases: np.ndarray  # (option, source start, source end) per phrase, in target order


def decode(
    options: Options,
    ranked: RankedOptions,
    scorer: Scorer,
    sentences: range,
    size: int,
    limits: Limits,
) -> Decoded:
    """Up to `size` distinct translations of each of these sentences of the batch."""
    lengths = np.diff(ranked.sentence_offsets[sentences.start : sentences.stop + 1])
    longest, models, most = int(lengths.max()), options.lm_estimates.shape[1], len(sentences) * size
    beam = new_beam(longest, options.phrase_at.shape[1], limits, models)
    out = Decoded(
        np.zeros(len(sentences), dtype=np.int64),
        np.zeros(most),
        np.zeros((most, options.features.shape[1] + len(scorer.weights)), dtype=np.float32),
        np.zeros(most, dtype=np.int64),
        np.empty((lengths.sum() * size, 3), dtype=np.int32),
    )
    graph, paths = new_graph(longest, limits.pop_limit, state_width(scorer), models), new_paths(longest, size)
    _decode(scorer, ranked, options.words, options.features, sentences.start, beam, graph, paths, out)
    found = out.list_sizes.sum()
    phrases = out.phrases[: out.phrase_counts.sum()].copy()
    return Decoded(
        out.list_sizes, out.scores[:found], out.features[:found], out.phrase_counts[:found], phrases
    )


@kernel
def _decode(
    scorer: Scorer,
    ranked: RankedOptions,
    option_words: Ragged,
    option_features: np.ndarray,
    first: int,
    beam: Beam,
    graph: Graph,
    paths: Paths,
    out: Decoded,
) -> None:
    row = phrase = 0
    for number in range(len(out.list_sizes)):
        start, end = ranked.sentence_offsets[first + number], ranked.sentence_offsets[first + number + 1]
        if start == end:  # the one translation of nothing is empty, as its row already is
            out.list_sizes[number] = 1
            row += 1
            continue
        goal = search(scorer, ranked.phrase_at[start:end], ranked.best, beam, graph)
        out.list_sizes[number] = find_paths(graph, goal, end - start, option_words, paths)
        for rank in range(out.list_sizes[number]):
            out.scores[row] = paths.steps[paths.found[rank]]["score"]
            out.phrase_counts[row] = _describe(
                scorer,
                option_features,
                graph,
                paths.steps,
                paths.found[rank],
                out.features[row],
                out.phrases[phrase:],
            )
            row, phrase = row + 1, phrase + out.phrase_counts[row]


@inlined
def _describe(
    scorer: Scorer,
    option_features: np.ndarray,
    graph: Graph,
    steps: np.ndarray,
    step: int,
    features: np.ndarray,
    phrases: np.ndarray,
) -> int:
    """Write a path's feature values and its phrases, and return how many phrases it has."""
    own = option_features.shape[1]
    count = 0
    while step != NONE:
        number = steps[step]["hypothesis"]
        hypothesis = graph.hypotheses[number]
        option, start, end = hypothesis["option"], hypothesis["start"], hypothesis["end"]
        phrases[count, 0], phrases[count, 1], phrases[count, 2] = option, start, end
        for column in range(own):
            features[column] += option_features[option, column]
        before = graph.states[hypothesis["previous"]]
        add_feature_values(scorer, before, start, end, option, graph.lm_scores[number], features[own:])
        step, count = steps[step]["following"], count + 1
    return count
