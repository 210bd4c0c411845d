from collections import Counter

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.core.nbest import FeatureLayout, NBestLists
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.tuning.bleu import MATCHES, REFERENCE_LENGTH, bleu, bleu_statistics
from hybridmt.tuning.mbr import best_of_each, choose_by_mbr

sentences = st.lists(st.integers(0, 2), max_size=12)
lists_of_sentences = st.lists(sentences, min_size=1, max_size=4)


def matches(hypothesis, reference, length):
    counts = [
        Counter(tuple(s[at : at + length]) for at in range(len(s) - length + 1))
        for s in (hypothesis, reference)
    ]
    return (counts[0] & counts[1]).total()


def flatten(lists):
    return Ragged.from_rows(row for rows in lists for row in rows), offsets_of([len(rows) for rows in lists])


@given(st.lists(st.tuples(lists_of_sentences, lists_of_sentences), min_size=1, max_size=3))
def test_statistics_are_weighted_sums_of_clipped_matches(corpus):
    hypotheses, references = zip(*corpus, strict=True)
    weights = np.array([1 / (rank + 1) for rows in references for rank in range(len(rows))])
    statistics = iter(bleu_statistics(*flatten(hypotheses), *flatten(references), weights))
    for rows, against in corpus:
        for row, found in zip(rows, statistics, strict=False):
            expected = [sum(matches(row, r, n) / k for k, r in enumerate(against, 1)) for n in range(1, 5)]
            assert found[MATCHES].tolist() == pytest.approx(expected, abs=1e-4)
            assert found[REFERENCE_LENGTH] == pytest.approx(sum(len(r) / k for k, r in enumerate(against, 1)))


@pytest.mark.parametrize("seed", range(5))
def test_corpus_bleu_is_sacrebleus(seed):
    random = np.random.default_rng(seed)
    sides = [[[random.integers(3, size=random.integers(15)).tolist()] for _ in range(250)] for _ in range(2)]
    statistics = bleu_statistics(*flatten(sides[0]), *flatten(sides[1]), np.ones(250), threads=2)
    outputs, references = ([" ".join(map(str, row)) for (row,) in side] for side in sides)
    assert 100 * bleu(statistics.sum(axis=0)) == pytest.approx(
        sacrebleu.corpus_bleu(outputs, [references]).score, 1e-5
    )


def test_the_first_of_equal_values_is_best():
    assert best_of_each(np.array([1, 3, 3, 0, 5, 2.0]), np.array([0, 3, 4, 6])).tolist() == [1, 3, 4]


@pytest.mark.parametrize(("scores", "chosen"), [([0, -0.01, -0.02, -0.03], 2), ([0, -0.5, -0.5, -0.5], 0)])
def test_mbr_prefers_consensus_unless_the_model_is_sure(scores, chosen):
    words, offsets = flatten([[[7, 8, 9, 7, 7], [1, 2, 3, 4, 6], [1, 2, 3, 4, 5], [0, 2, 3, 4, 5]]])
    lists = NBestLists(
        offsets, words, list("0123456789"), np.zeros((4, 0)), np.array(scores), FeatureLayout({})
    )
    assert choose_by_mbr(lists).tolist() == [chosen]
