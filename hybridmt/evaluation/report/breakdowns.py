"""Where each output gains and loses: by sentence length, by word frequency and by category."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hybridmt.evaluation.catalogue import METRICS
from hybridmt.evaluation.ngrams import matched_ngrams
from hybridmt.evaluation.results import Evaluation

_MOST_LENGTH_GROUPS = 6
_SENTENCES_PER_GROUP = 12  # fewer would show little but noise
_FREQUENCY_EDGES = np.array([1, 2, 3, 5, 10, 30, 100])


class Breakdown(NamedTuple):
    labels: list[str]
    sizes: list[int]
    scores: list[list[float]]  # by group, then by output


def _range_label(values: np.ndarray) -> str:
    low, high = values.min(), values.max()
    return str(low) if low == high else f"{low}–{high}"


def by_sentence_length(result: Evaluation) -> Breakdown:
    """BLEU in groups of about equally many sentences, by the length of the first reference."""
    lengths = result.scorer.encoded().references[0].lengths()
    count = min(max(len(lengths) // _SENTENCES_PER_GROUP, 1), _MOST_LENGTH_GROUPS)
    edges = [-1, *np.unique(np.quantile(lengths, np.arange(1, count + 1) / count, method="lower"))]
    groups = [np.flatnonzero((low < lengths) & (lengths <= high)) for low, high in pairwise(edges)]
    return Breakdown(
        [_range_label(lengths[group]) for group in groups],
        [len(group) for group in groups],
        [result.scorer.scores(METRICS["bleu"], group) for group in groups],
    )


def by_word_frequency(result: Evaluation) -> Breakdown:
    """Word F1, from 0 to 100, by how often the first reference uses the word."""
    outputs, (reference, *_) = result.scorer.encoded()
    frequency = np.bincount(reference.values, minlength=len(result.scorer.words.vocabulary))
    group_of = np.searchsorted(_FREQUENCY_EDGES, frequency, side="right")

    def count(words: np.ndarray) -> np.ndarray:
        return np.bincount(group_of[words], minlength=len(_FREQUENCY_EDGES) + 1)

    wanted = count(reference.values)
    groups = np.flatnonzero(wanted)
    scores = []
    for output in outputs:
        shared = count(output.values[matched_ngrams(output, reference, 1) > 0])
        scores.append(200 * shared[groups] / (count(output.values) + wanted)[groups])
    labels = [_range_label(frequency[group_of == group]) for group in groups]
    if wanted[-1]:
        labels[-1] = f"{_FREQUENCY_EDGES[-1]}+"
    return Breakdown(labels, wanted[groups].tolist(), np.transpose(scores).tolist())


def by_category(result: Evaluation) -> Breakdown:
    """`result.category_metric` on each category. Sizes are key phrases if it counts those, else sentences."""
    categories, metric = result.test.sentences_by_category(), result.category_metric
    sizes = [
        int(result.scorer.sums(metric, sentences)[0, 1]) if metric.name == "keyphrase_f1" else len(sentences)
        for sentences in categories.values()
    ]
    scores = [result.scorer.scores(metric, sentences) for sentences in categories.values()]
    return Breakdown(list(categories), sizes, scores)
