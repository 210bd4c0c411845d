import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridmt.lm import listing
from hybridmt.lm.arpa_reader import read_arpa
from hybridmt.lm.arpa_writer import write_arpa
from hybridmt.lm.automaton import score_sentences
from hybridmt.lm.compiling import compile_model
from hybridmt.lm.ngrams import shortened
from hybridmt.runtime.errors import UserError
from hybridmt.text.vocabulary import Vocabulary
from tests.moses_models import ARPA, damaged
from tests.references import encode, estimate, ngram_entries

TEXTS = st.lists(st.text("abc", max_size=8), min_size=1, max_size=8).filter(any)


def by_arpa_file(model, vocabulary, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "listed.arpa"
    write_arpa(path, model, vocabulary)
    return read_arpa(path, vocabulary)


@given(TEXTS, st.integers(1, 6), st.integers(0, 2**32 - 1))
def test_an_automaton_lists_the_ngrams_that_it_was_made_of(tmp_path_factory, text, order, seed):
    vocabulary = Vocabulary(["unused"])
    ngrams = by_arpa_file(estimate(encode(text, vocabulary), order), vocabulary, tmp_path_factory)
    ngrams.backoffs[np.random.default_rng(seed).random(len(ngrams.backoffs)) < 0.3] = 0
    assert ngram_entries(compile_model(ngrams), vocabulary) == ngram_entries(ngrams, vocabulary)


@settings(max_examples=20)
@given(TEXTS, st.integers(1, 6))
def test_small_blocks_and_threads_write_the_same_file(tmp_path_factory, text, order):
    vocabulary, folder = Vocabulary(), tmp_path_factory.getbasetemp()
    model = estimate(encode(text, vocabulary), order)
    write_arpa(folder / "whole", model, vocabulary)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(listing, "_BLOCK", 4)
        patch.setattr(listing, "_BUFFER_BYTES", 100)
        write_arpa(folder / "pieces", model, vocabulary, threads=2)
    assert (folder / "pieces").read_bytes() == (folder / "whole").read_bytes()


def test_the_file_has_the_models_words_and_values(tmp_path_factory):
    vocabulary = Vocabulary()
    model = estimate(encode([["ü" * size, "a" * size] for size in range(1, 40)], vocabulary), 3)
    model.unigrams["log_prob"][-4:] = -12.5, -1e-8, -200, -9.9999996
    written = ngram_entries(by_arpa_file(model, vocabulary, tmp_path_factory), vocabulary)
    entries = ngram_entries(model, vocabulary)
    assert written == {
        words: pytest.approx(np.maximum(each, -99), abs=2e-6) for words, each in entries.items()
    }


def test_a_shortened_model_has_only_the_shorter_ngrams(tmp_path_factory):
    vocabulary = Vocabulary()
    ngrams = by_arpa_file(estimate(encode(["abca", "bb"], vocabulary), 4), vocabulary, tmp_path_factory)
    expected = {
        words: values for words, values in ngram_entries(ngrams, vocabulary).items() if len(words) <= 2
    }
    assert ngram_entries(shortened(ngrams, 2), vocabulary) == expected


@settings(max_examples=150)
@given(damaged(ARPA))
def test_a_damaged_arpa_file_is_refused_or_can_be_listed_again(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "scraps.arpa"
    path.write_bytes(data)
    vocabulary = Vocabulary()
    try:
        model = compile_model(read_arpa(path, vocabulary))
    except UserError as error:
        assert "scraps.arpa" in str(error) and "\n" not in str(error)
        return
    query = encode([["the", "house", "."]], vocabulary)
    again = compile_model(by_arpa_file(model, vocabulary, tmp_path_factory))
    assert score_sentences(again, query) == pytest.approx(score_sentences(model, query), abs=1e-4)
