import numpy as np
import pytest
import sacrebleu

from hybridmt.selection.bounds import blanked, bleu_bound, bleu_bounds, corpus_bleu
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary
from tests.references import encode, sample_tokens


@pytest.fixture(scope="module")
def reference():
    return encode(sample_tokens("test", "en"), Vocabulary())


def test_each_sentence_loses_its_share_of_words_and_scores_as_in_sacrebleu(reference):
    output = blanked(reference, 0.7, np.random.default_rng(1))
    assert [row.count(0) for row in output.rows()] == [
        round((1 - 0.7) * len(row)) for row in reference.rows()
    ]
    lines = [[" ".join(map(str, row)) for row in text.rows()] for text in (output, reference)]
    assert corpus_bleu(output, reference) == pytest.approx(sacrebleu.corpus_bleu(lines[0], lines[1:]).score)


def test_the_bound_on_long_sentences_has_its_closed_form():
    # An n-gram survives with probability tcov ** n, and BLEU averages n = 1 to 4.
    assert bleu_bound(Ragged.from_rows([range(1, 201)]), 0.8, seed=1) == pytest.approx(
        100 * 0.8**2.5, abs=0.5
    )


def test_combined_bounds_use_the_geometric_mean(reference):
    bounds = bleu_bounds(reference, [1.0, 0.25, 0.0], seed=1)
    assert bounds.single[0] == pytest.approx(100) and bounds.single[2] == bounds.combined[2] == 0
    assert bounds.headline == bleu_bound(reference, 0.5, seed=1)
