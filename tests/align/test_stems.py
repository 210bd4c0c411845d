import numpy as np

from hybridmt.align.stems import find_stems, same_spellings
from hybridmt.text.ragged import Ragged


def stemmed(sentence):
    words = ["unused", *sorted(set(sentence.split()))]
    text = Ragged.from_rows([[words.index(word) for word in sentence.split()]])
    stems = find_stems(np.bincount(text.values), words, 4, 3)
    return stems, stems.apply(text)


def test_case_is_folded_and_rare_words_are_cut_but_not_numbers():
    found, text = stemmed("Houses houses HOUSES housing household 123456 123499")
    stems = [found.spellings[stem] for stem in text.values]
    assert stems == ["houses"] * 3 + ["hous"] * 2 + ["123456", "123499"]
    assert found.frequencies.tolist() == [3, 2, 1, 1]


def test_stems_spelt_alike_are_found():
    (source, _), (target, _) = stemmed("Parlament Parlament tagt"), stemmed("the the the parliament")
    assert same_spellings(source, target).tolist() == [target.spellings.index("parl"), -1]
