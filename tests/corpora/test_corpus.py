import gzip
import hashlib

import pytest

from hybridmt import UserError
from hybridmt.corpora.corpus import open_corpus
from hybridmt.corpora.fingerprints import fingerprints
from hybridmt.text.languages import Pair

PAIR = Pair("de", "en")


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        data = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.lower().endswith(".gz") else data)

    return write


@pytest.mark.parametrize("names", [("t.de", "t.en"), ("t.DE.GZ", "t.En"), ("t.de-DE", "t.en_us.gz")])
def test_prefixes(write, tmp_path, names):
    write(names[0], "Hund\rKatze\n")
    write(names[1], "dog\u2028cat")
    write("t.de-en", "not a side")
    corpus = open_corpus(str(tmp_path / "t"), PAIR)
    assert corpus.name == "t"
    assert corpus.read() == (["Hund\rKatze"], ["dog\u2028cat"])
    assert list(corpus.pairs()) == [("Hund\rKatze", "dog\u2028cat")]
    assert corpus.references() == [["dog\u2028cat"]]


def test_two_regions_of_one_language(write):
    write("t.pt_br", "trem")
    write("t.pt-PT", "comboio")
    assert open_corpus("t", Pair.parse("pt_PT-pt_BR")).read() == (["comboio"], ["trem"])


def test_two_files_and_their_digest(write):
    write("a, b.txt", "Hund")
    write("c.txt", "dog")
    corpus = open_corpus("a, b.txt,c.txt", PAIR)
    assert corpus.read() == (["Hund"], ["dog"])
    before = corpus.digest()
    assert open_corpus("a, b.txt,c.txt", PAIR, "cp1252").digest() != before
    write("c.txt", "cat")
    assert corpus.digest() != before


@pytest.mark.parametrize("method", ["read", "pairs", "references"])
def test_unequal_sides(write, method):
    write("t.de", "a\nb\nc\n")
    write("t.en", "a\nb\n")
    with pytest.raises(UserError, match=r"t\.de has 3 lines but t\.en has 2"):
        getattr(open_corpus("t", PAIR), method)()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("twice", "could both be meant"),
        ("half", r"no half\.en"),
        ("half.de", "common prefix"),
        ("half.de,gone", "gone is not a file"),
        ("nothing", "Found neither"),
        ("multi30k:val", "multi30k:dev"),
        ("wmt20/robust/set2", "no de-en set"),
    ],
)
def test_mistakes(write, spec, message):
    for name in ("twice.de", "twice.de.gz", "twice.en", "half.de"):
        write(name, "a")
    with pytest.raises(UserError, match=message):
        open_corpus(spec, PAIR)


def test_the_sample_in_both_directions():
    assert open_corpus("sample:dev", PAIR).read() == open_corpus("sample:dev", Pair("en", "de")).read()[::-1]


def test_fingerprints_are_fixed_and_ignore_spacing():
    expected = int.from_bytes(hashlib.blake2b(b"ein Hund", digest_size=8).digest(), "little")
    assert fingerprints(["ein Hund", " ein\xa0Hund"]).tolist() == [expected, expected]
