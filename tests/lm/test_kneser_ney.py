import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.lm.arpa_reader import read_arpa
from hybridmt.lm.automaton import compile_model, score_sentences
from hybridmt.lm.kneser_ney import estimate
from hybridmt.runtime.errors import UserError
from hybridmt.text.vocabulary import Vocabulary
from tests.references import (
    MOSES,
    backoff_log_prob,
    encode,
    needs_moses,
    ngram_entries,
    sample_tokens,
    sentence_log_prob,
    write_lines,
)

texts = st.lists(st.lists(st.sampled_from("abcd"), max_size=8), min_size=1, max_size=25).filter(any)
orders = st.integers(1, 6)


def train(sentences, order):
    vocabulary = Vocabulary()
    return estimate(encode(sentences, vocabulary), order), vocabulary


@given(texts, orders)
def test_probabilities_add_up_to_one_after_every_history(sentences, order):
    entries = ngram_entries(*train(sentences, order))
    words = [ngram[0] for ngram in entries if len(ngram) == 1 and ngram != ("<s>",)]
    for history in [(), *entries]:
        assert sum(10 ** backoff_log_prob(entries, history, word) for word in words) == pytest.approx(
            1, abs=1e-5
        )


def test_a_bigram_model_worked_by_hand(caplog):
    entries = ngram_entries(*train(["ab", "ab", "b"], 2))
    assert "fallback" in caplog.text
    # Continuation counts are a: 1, b: 2, </s>: 1. Fallback discounts leave half for the four words.
    p_b = (2 - 1) / 4 + 0.5 / 4
    assert 10 ** entries["b",][0] == pytest.approx(p_b)
    assert 10 ** entries["<unk>",][0] == pytest.approx(0.5 / 4)
    # Bigrams have the counts 1, 2, 2 and 3, so Y = 1/5, and the discounts are 0.2 and 1.7.
    assert 10 ** entries["<s>",][1] == pytest.approx((0.2 + 1.7) / 3)
    assert 10 ** entries["<s>", "b"][0] == pytest.approx((1 - 0.2) / 3 + 1.9 / 3 * p_b)


@given(texts, st.lists(st.lists(st.sampled_from("abcdx"), max_size=10), max_size=5), orders)
def test_the_automaton_scores_as_the_back_off_recursion_does(sentences, queries, order):
    ngrams, vocabulary = train(sentences, order)
    entries = ngram_entries(ngrams, vocabulary)
    scores = score_sentences(compile_model(ngrams), encode(queries, vocabulary))
    assert scores.tolist() == pytest.approx(
        [sentence_log_prob(entries, query) for query in queries], abs=1e-4
    )


@needs_moses
@pytest.mark.parametrize("order", [1, 2, 3, 6])
@pytest.mark.parametrize(("lines", "copies"), [(3, 1), (200, 1), (200, 2), (2600, 1)])
def test_every_value_agrees_with_lmplz(tmp_path, order, lines, copies):
    sentences = sample_tokens("train", "en")[:lines] * copies + [[]]
    text = write_lines(tmp_path / "text", map(" ".join, sentences))
    arguments = [
        "-o",
        str(order),
        "-S",
        "100M",
        "--discount_fallback",
        "--text",
        text,
        "--arpa",
        tmp_path / "lm",
    ]
    subprocess.run([MOSES / "bin/lmplz", *arguments], check=True, capture_output=True)
    ours, vocabulary = train(sentences, order)
    theirs = read_arpa(tmp_path / "lm", vocabulary)
    assert np.array_equal(ours.trie.keys, theirs.trie.keys)
    assert np.abs(ours.log_probs - theirs.log_probs)[1:].max() < 1e-4
    assert np.abs(ours.backoffs - theirs.backoffs).max() < 1e-4


@pytest.mark.parametrize(("sentences", "order"), [([], 3), ([[], []], 3), (["a"], 0), (["a"], 7)])
def test_no_text_or_a_wrong_order_is_refused(sentences, order):
    with pytest.raises(UserError):
        train(sentences, order)
