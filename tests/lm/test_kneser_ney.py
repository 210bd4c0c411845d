import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridmt.core.arrays import digest_arrays
from hybridmt.lm import estimation
from hybridmt.lm.arpa_reader import read_arpa
from hybridmt.lm.automaton import score_sentences
from hybridmt.lm.estimation import most_tokens
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.memory import limited_memory
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary
from tests.references import (
    MOSES,
    backoff_log_prob,
    encode,
    estimate,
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
    scores = score_sentences(ngrams, encode(queries, vocabulary))
    assert scores.tolist() == pytest.approx(
        [sentence_log_prob(entries, query) for query in queries], abs=1e-4
    )


@needs_moses
@pytest.mark.parametrize("order", [1, 2, 3, 6])
@pytest.mark.parametrize(("lines", "copies"), [(3, 1), (200, 1), (200, 2), (2600, 1)])
def test_every_value_agrees_with_lmplz(tmp_path, monkeypatch, order, lines, copies):
    monkeypatch.setattr(estimation, "_PARTITION_TOKENS", 3 * lines)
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
    ours, theirs = (
        ngram_entries(each, vocabulary) for each in (ours, read_arpa(tmp_path / "lm", vocabulary))
    )
    assert ours.keys() == theirs.keys()
    assert np.abs(np.array([*ours.values()]) - [theirs[ngram] for ngram in ours]).max() < 1e-4


@settings(max_examples=30)
@given(texts, orders, st.integers(1, 20), st.integers(1, 3))
def test_partitions_spilling_and_threads_change_no_bit(sentences, order, size, threads):
    text = encode(sentences, Vocabulary())
    whole = estimate(text, order)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(estimation, "_PARTITION_TOKENS", size)
        patch.setattr(estimation, "_BUFFER_BYTES", 100)
        assert digest_arrays(estimate(text, order, threads)) == digest_arrays(whole)


def test_too_many_words_are_refused_before_any_is_read():
    words = np.broadcast_to(np.int32(40), most_tokens(6))
    with pytest.raises(UserError, match="at most 536,870,912 words"):
        estimate(Ragged(words, np.array([0, len(words)])), 6)


def test_a_word_too_frequent_for_the_memory_is_refused():
    words = np.full(20_000_000, 40, dtype=np.int32)
    with limited_memory("1G"), pytest.raises(UserError, match="Raise --memory"):
        estimate(Ragged(words, np.array([0, len(words)])), 6)


@pytest.mark.parametrize(("sentences", "order"), [([], 3), ([[], []], 3), (["a"], 0), (["a"], 7)])
def test_no_text_or_a_wrong_order_is_refused(sentences, order):
    with pytest.raises(UserError):
        train(sentences, order)
