import hashlib
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from hybridmt import UserError
from hybridmt.corpora import downloads, suites
from hybridmt.corpora.corpus import open_corpus
from hybridmt.corpora.lines import read_lines
from hybridmt.corpora.suites import find_suite, read_keyphrases
from hybridmt.evaluation.keyphrases.matching import KeyPhrases
from hybridmt.text.languages import Pair

DATA = Path(__file__).parents[3] / "shared" / "data"
DE_EN, EN_DE = Pair("de", "en"), Pair("en", "de")
TEXT = '[text]\nDE = "a.de"\nen-US = ["a.en", "b.en"]\n'


@pytest.fixture
def make(tmp_path):
    def make(manifest=TEXT, **files):
        for name, text in (
            {"a_de": "Hund\nKatze\n", "a_en": "dog\ncat\n", "b_en": "hound\npuss"} | files
        ).items():
            (tmp_path / name.replace("_", ".")).write_text(text, encoding="utf-8", newline="")
        (tmp_path / "suite.toml").write_text(manifest, encoding="utf-8", newline="")
        return open_corpus(str(tmp_path), DE_EN)

    return make


@pytest.mark.parametrize("pair", [DE_EN, EN_DE])
def test_every_phrase_of_the_challenge_suite_is_in_its_sentence(pair):
    suite = open_corpus("challenge", pair)
    reference, phrases = suite.references()[0], suite.keyphrases_by_sentence()
    assert len(set(reference)) == 168
    assert list(Counter(suite.categories()).values()) == [24] * 7
    found = KeyPhrases(reference, by_sentence=phrases).find(reference)
    assert all(
        0 < len(own) == len({match.phrase for match in matches})
        for own, matches in zip(phrases, found, strict=True)
    )


@pytest.mark.skipif(not DATA.exists(), reason="needs the published archive in ../shared")
def test_prussian_is_read_from_its_archive_in_both_directions(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "user_cache", lambda: tmp_path)
    monkeypatch.setattr("pooch.HTTPDownloader", None)  # a wrong digest must fail here, and not go online
    download = find_suite("prussian").manifest.download
    folder = downloads.download_folder() / download.sha256[:16]
    folder.mkdir(parents=True)
    shutil.copy(DATA / "published" / download.url.rpartition("/")[2], folder)
    german, english = (list(read_lines(DATA / "testsuite" / f"prussian.{language}")) for language in DE_EN)
    assert open_corpus("prussian", DE_EN).read() == (german, english)
    assert open_corpus("Prussian", EN_DE).read() == (english, german)
    assert len(open_corpus("prussian", DE_EN).keyphrases()) == 45
    assert open_corpus("prussian", EN_DE).keyphrases() is None


def test_an_archive_that_lacks_a_file_is_named(make, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "s.zip", "w") as archive:
        archive.writestr("a.de", "Hund\n")
    monkeypatch.setattr(suites, "fetch", lambda url, sha256: tmp_path / "s.zip")
    suite = make(
        f'{TEXT}[download]\nurl = "http://127.0.0.1/s.zip"\nsha256 = "{hashlib.sha256().hexdigest()}"'
    )
    with pytest.raises(UserError, match=r"holds a\.en"):
        suite.read()


def test_a_users_suite_as_windows_saves_it(make):
    manifest = f'\ufeffcategories = "kinds.txt"\n{TEXT}[keyphrases]\nen = "k.txt"'.replace("\n", "\r\n")
    suite = make(manifest, kinds_txt="\ufeffpets \r\n\r\n", k_txt="\ufeffdog \r\n\r\ndog\r\ncat")
    assert list(suite.pairs()) == [("Hund", "dog"), ("Katze", "cat")]
    assert suite.references() == [["dog", "cat"], ["hound", "puss"]]
    assert (suite.pair, suite.categories(), suite.keyphrases()) == (DE_EN, ["pets", ""], ["dog", "cat"])


def test_the_digest_follows_the_text(make):
    assert make().digest() == make(a_de="Hund\r\nKatze").digest() != make(a_de="Hund\nKater").digest()


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("[text", "not valid TOML"),
        ('[text]\nde = "data\\s.de"', "Write paths with /"),
        ('[text]\nde = "C:\\Users\\s.de"', "Write paths with /"),
        (TEXT + "categories = 'short.txt'", r"categories inside \[text\]"),
        ("[text]\nGerman = 'a.de'\nen = 'a.en'", r"suite\.toml has German in \[text\]"),
        (TEXT + "[keyphrases]\neng = 'a.en'", "key phrases in eng, but no such"),
        ("descriptoin = 'x'\n" + TEXT, "key descriptoin"),
        ("[text]\nde = 'a.de'", "key text"),
        ("[text]\nde = 'a.de'\nen = []", r"key text\.en"),
        ("[text]\nde = 'a.de'\nfr = 'a.en'", "no de-en text, only de, fr"),
        ("[text]\nde = 'a.de'\nen = 'gone.en'", r"Cannot read .*gone\.en"),
        ("[text]\nde = 'a.de'\nen = 'short.txt'", r"has 2 lines but .*short\.txt has 1"),
        ("categories = 'short.txt'\n" + TEXT, r"has 2 lines but .*short\.txt has 1"),
        (TEXT + "[download]\nurl = 'http://127.0.0.1/s.zip'\nsha256 = '../..'", r"key download\.sha256"),
    ],
)
def test_a_faulty_suite_is_refused_by_cause(make, manifest, message):
    with pytest.raises(UserError, match=message):
        suite = make(manifest, short_txt="one\n")
        suite.read()
        suite.categories()


def test_local_files_hide_a_suite_only_as_a_pair_and_with_a_warning(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    Path("challenge.en").write_text("dog\n", encoding="utf-8")
    assert len(open_corpus("challenge", DE_EN).read()[0]) == 168
    Path("challenge.de").write_text("Hund\n", encoding="utf-8")
    assert open_corpus("challenge", DE_EN).read() == (["Hund"], ["dog"])
    assert "not the suite" in caplog.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.txt", 'March 3, 2027\t\r\n\r\nsay "hi"\r\ndog'),
        ("k.csv", '\ufeff"March 3, 2027"\r\n\r\n"say ""hi"""\r\ndog\r\n'),
        ("k.csv", '"March 3, 2027",date\r\n,\r\n"say ""hi""",\r\ndog,3\r\n'),
        ("k.CSV", 'March 3, 2027\r\n"say ""hi"""\r\ndog\r\n'),  # one column, where cells end at ;
        ("k.csv", 'March 3, 2027;date\r\n"say ""hi""";a, b\r\ndog;1,5\r\n'),
        ("k.tsv", '"March 3, 2027"\tdate\r\n"say ""hi"""\t\r\ndog\t\r\n'),
    ],
)
def test_key_phrases_as_a_spreadsheet_saves_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_keyphrases(tmp_path / name) == ["March 3, 2027", 'say "hi"', "dog"]


def test_a_sentences_phrases_may_be_a_row_of_cells(make):
    suite = make(TEXT + "[keyphrases_by_sentence]\nen = 'k.csv'", k_csv='"a, b",c | d\r\n,\r\n')
    assert suite.keyphrases_by_sentence() == [["a, b", "c", "d"], []]
