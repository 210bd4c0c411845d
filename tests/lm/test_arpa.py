import os
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.cli.main import main
from hybridmt.lm.arpa_lines import parse_lines
from hybridmt.lm.arpa_reader import read_arpa
from hybridmt.lm.automaton import score_sentences
from hybridmt.lm.compiling import compile_model
from hybridmt.recipes.lm import score_lm, train_lm
from hybridmt.runtime.errors import UserError
from hybridmt.text.vocabulary import Vocabulary
from tests.references import (
    MOSES,
    encode,
    needs_moses,
    ngram_entries,
    sample_tokens,
    sentence_log_prob,
    write_lines,
)

# As other tools write it: no <unk>, back-offs left out, and "a b c" without its suffix "b c".
FOREIGN = """
\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-99 <s> -0.5
-1 </s>
-0.7\ta\t-0.25
-8e-1 b 0.125
-0.9 c

\\2-grams:
-0.3 a b -0.0625
-0.2 <s> a

\\3-grams:
-0.1 a b c

\\end\\
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lm")
    for part in ("train", "test"):
        write_lines(folder / part, [*map(" ".join, sample_tokens(part, "en")), ""])
    train_lm([folder / "train"], folder / "lm.arpa", language=None)
    return folder


def test_scores_agree_with_the_kenlm_module(trained):
    kenlm = pytest.importorskip("kenlm", reason="the kenlm extra is not installed")
    model = kenlm.Model(str(trained / "lm.arpa"))
    lines = (trained / "test").read_text(encoding="utf-8").splitlines()
    scores = score_lm(trained / "lm.arpa", trained / "test", language=None)
    assert scores.log_probs.tolist() == pytest.approx([model.score(line) for line in lines], abs=1e-4)
    assert scores.unknown == sum(word not in model for line in lines for word in line.split()) > 0


@needs_moses
def test_a_kenlm_binary_scores_as_its_arpa_file(trained):
    pytest.importorskip("kenlm", reason="the kenlm extra is not installed")
    subprocess.run([MOSES / "bin/build_binary", trained / "lm.arpa", trained / "lm.bin"], check=True)
    text, binary = (
        score_lm(trained / name, trained / "test", language=None) for name in ("lm.arpa", "lm.bin")
    )
    assert binary.log_probs == pytest.approx(text.log_probs, abs=1e-4)
    assert binary.unknown == text.unknown


@pytest.mark.parametrize("text", [FOREIGN, "\ufeff" + FOREIGN.strip().replace("\n", "\r\n")])
def test_a_pruned_file_from_another_tool(tmp_path, text):
    (tmp_path / "lm").write_bytes(text.encode())
    vocabulary = Vocabulary()
    ngrams = read_arpa(tmp_path / "lm", vocabulary)
    queries = ["abc", "abab", "bcx", ""]
    scores = score_sentences(compile_model(ngrams), encode(queries, vocabulary))
    assert scores[0] == pytest.approx(-0.2 - 0.3 - 0.1 - 1)
    entries = ngram_entries(ngrams, vocabulary)
    assert scores.tolist() == pytest.approx([sentence_log_prob(entries, query) for query in queries])


@given(st.integers(0, len(FOREIGN)), st.integers(0, 30), st.text("01-e\\ \nabc=", max_size=4))
def test_a_damaged_file_is_refused_or_still_a_model(tmp_path_factory, at, removed, inserted):
    path = tmp_path_factory.getbasetemp() / "damaged.arpa"
    path.write_bytes((FOREIGN[:at] + inserted + FOREIGN[at + removed :]).encode())
    vocabulary = Vocabulary()
    try:
        ngrams = read_arpa(path, vocabulary)
    except UserError as error:
        assert "damaged.arpa" in str(error)
        return
    score = score_sentences(compile_model(ngrams), encode(["abc"], vocabulary))[0]
    assert score == pytest.approx(sentence_log_prob(ngram_entries(ngrams, vocabulary), "abc"), rel=1e-4)


@given(st.from_regex(r"-?[0-9]{0,20}\.?[0-9]{1,20}(e-?[0-9]{1,2})?|-inf", fullmatch=True))
def test_numbers_are_read_as_python_reads_them(number):
    entries = parse_lines([f"{number} a\t{number}\r".encode()], 1)
    with np.errstate(over="ignore"):
        assert entries.log_probs[0] == entries.backoffs[0] == np.float32(float(number))


def test_a_file_cut_short_is_refused(trained, tmp_path):
    (tmp_path / "cut.arpa").write_bytes((trained / "lm.arpa").read_bytes()[:-5000])
    with pytest.raises(UserError, match=r"cut\.arpa is not a whole ARPA file"):
        read_arpa(tmp_path / "cut.arpa", Vocabulary())


def test_words_that_look_like_markers_are_ordinary_words(tmp_path):
    odd = write_lines(tmp_path / "odd", ["<s> a </s> <unk>", "\\<s> a <s>"])
    plain = write_lines(tmp_path / "plain", ["w a x y", "z a w"])
    scores = []
    for text in (odd, plain):
        train_lm([text], tmp_path / "lm.arpa.gz", order=3, language=None)
        scores.append(score_lm(tmp_path / "lm.arpa.gz", text, language=None))
    assert scores[0].log_probs.tolist() == scores[1].log_probs.tolist()
    assert scores[0].unknown == 0


def test_the_commands_train_and_score_raw_text(tmp_path):
    text = str(write_lines(tmp_path / "text", ["Stir the soup.", "", "Salt the soup."]))
    arpa = str(tmp_path / "lm.arpa")
    assert CliRunner().invoke(main, ["lm", "train", text, "--order", "3", "--out", arpa]).exit_code == 0
    entries = ngram_entries(read_arpa(tmp_path / "lm.arpa", vocabulary := Vocabulary()), vocabulary)
    result = CliRunner().invoke(main, ["lm", "score", arpa, text])
    expected = [
        sentence_log_prob(entries, line.split()) for line in ("Stir the soup .", "", "Salt the soup .")
    ]
    assert list(map(float, result.stdout.split())) == pytest.approx(expected, abs=1e-5)
    assert "11 tokens, 0 of them unknown" in result.stderr
    assert (
        "take the place of the input" in CliRunner().invoke(main, ["lm", "train", text, "--out", text]).stderr
    )


def test_text_may_come_from_stdin_and_the_model_go_to_stdout(tmp_path):
    train_lm(write_lines(tmp_path / "text", ["a b"]), tmp_path / "lm")
    result = CliRunner().invoke(main, ["lm", "train", "-", "--out", "-"], input="a b\n")
    assert result.stdout_bytes == (tmp_path / "lm").read_bytes()
    result = CliRunner().invoke(main, ["lm", "score", str(tmp_path / "lm"), "-"], input="a b\n")
    assert float(result.stdout) == pytest.approx(
        score_lm(tmp_path / "lm", tmp_path / "text").log_probs[0], abs=1e-5
    )


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_a_model_may_come_from_a_pipe(tmp_path):
    read_end, write_end = os.pipe()
    with os.fdopen(write_end, "w") as writer:
        writer.write(FOREIGN)
    with os.fdopen(read_end):
        scores = score_lm(f"/dev/fd/{read_end}", write_lines(tmp_path / "text", ["a b c"]))
    assert scores.log_probs[0] == pytest.approx(-1.6)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_a_damaged_archive_is_refused_by_name(tmp_path, suffix):
    path = tmp_path / f"lm.{suffix}"
    train_lm(write_lines(tmp_path / "text", ["a b c d"]), path)
    path.write_bytes(path.read_bytes()[:12] + b"\xff" * 200)
    with pytest.raises(UserError, match=path.name):
        read_arpa(path, Vocabulary())
