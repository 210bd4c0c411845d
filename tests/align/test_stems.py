from hybridmt.align.stems import same_spellings, stem_text
from hybridmt.text.ragged import Ragged


def stemmed(sentence):
    words = ["unused", *sorted(set(sentence.split()))]
    return stem_text(Ragged.from_rows([[words.index(word) for word in sentence.split()]]), words, 4, 3)


def test_case_is_folded_and_rare_words_are_cut_but_not_numbers():
    text = stemmed("Houses houses HOUSES housing household 123456 123499")
    stems = [text.spellings[stem] for stem in text.sentences.values]
    assert stems == ["houses"] * 3 + ["hous"] * 2 + ["123456", "123499"]
    assert text.frequencies.tolist() == [3, 2, 1, 1]


def test_stems_spelt_alike_are_found():
    source, target = stemmed("Parlament Parlament tagt"), stemmed("the the the parliament")
    assert same_spellings(source, target).tolist() == [target.spellings.index("parl"), -1]
