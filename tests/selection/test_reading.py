import gzip
import multiprocessing
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.corpora.lines import read_lines
from hybridmt.runtime.errors import UserError
from hybridmt.selection import spans, words
from hybridmt.selection.spans import file_spans, line_spans
from hybridmt.selection.words import all_words, texts_of
from hybridmt.selection.workers import Workers
from hybridmt.text.normalizing import normalize
from hybridmt.text.tokenizer import Tokenizer
from tests.references import sample_lines

BITS = [
    *"aBäÄ.,…„“'-3İΣ中@",
    *"    \t\r\x00\x85\xa0\xad\u0308\u200b\u2028\ufeff\u3000\u061c",
    "Dr.",
    "z.B.",
    "a. ",
]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


def assert_same_words(hashed, expected):
    assert hashed.lengths().tolist() == list(map(len, expected))
    flat = [word.lower() for line in expected for word in line]
    assert (
        len(set(zip(flat, hashed.values.tolist(), strict=True))) == len(set(flat)) == len(set(hashed.values))
    )


@given(st.lists(st.lists(st.sampled_from(BITS), max_size=25).map("".join), max_size=30))
def test_words_are_those_of_the_tokeniser_or_of_splitting(scratch, lines):
    runs = line_spans(lines, scratch)
    assert_same_words(all_words(texts_of(runs, "de")), list(map(Tokenizer("de").tokenize, lines)))
    assert_same_words(all_words(texts_of(runs, None)), [normalize(line).split() for line in lines])


def test_a_table_that_is_too_small_grows(scratch, monkeypatch):
    monkeypatch.setattr(words, "_FIRST_SLOTS", 4)
    lines = sample_lines("dev", "en")
    assert_same_words(
        all_words(texts_of(line_spans(lines, scratch), "en")), list(map(Tokenizer("en").tokenize, lines))
    )


@given(
    st.lists(st.sampled_from(["a", "ü ", "\n", "\n", "\r\n", "\r", "\u2028"]), max_size=30).map("".join),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
def test_spans_hold_the_lines_that_the_ordinary_reader_gives(scratch, text, saved_as, packed):
    path, encoding = scratch / ("text.gz" if packed else "text"), saved_as.removesuffix("-sig")
    path.write_bytes((gzip.compress if packed else bytes)(text.encode(saved_as)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spans, "SPAN_LINES", 3)
        patch.setattr(spans, "_BLOCK_BYTES", 7)
        runs = file_spans(path, encoding, scratch)
    assert all(span.row_count == 3 for span in runs[:-1])
    lines = [
        line.decode()
        for text in texts_of(runs, None)
        for line in text.span.lines(text.words()[1], np.arange(text.span.row_count))
    ]
    assert [line.rstrip("\r") for line in lines] == [line.rstrip("\r") for line in read_lines(path, encoding)]


@pytest.mark.parametrize(
    ("fault", "message"),
    [(b"\xe4", "is not UTF-8"), (b"x" * (1 << 21), "is longer than 1 MB")],
    ids=["bytes", "length"],
)
def test_a_fault_deep_in_a_file_is_named_by_its_line(tmp_path, fault, message):
    (tmp_path / "text.gz").write_bytes(gzip.compress(b"a good line\n" * 50_000 + fault + b"\nmore\n"))
    with pytest.raises(UserError, match=rf"text\.gz, line 50001, {message}"):
        all_words(texts_of(file_spans(tmp_path / "text.gz", "utf-8", tmp_path), None))


def test_a_dead_worker_is_an_error():
    others = set(multiprocessing.active_children())
    with Workers(2, spawn=True) as workers, pytest.raises(UserError, match="worker process died"):
        for child in set(multiprocessing.active_children()) - others:
            child.kill()
        list(workers.map(os.fspath, "abcdef"))
