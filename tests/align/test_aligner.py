import gzip
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.align import aligner, shards
from hybridmt.align.aligner import MAX_TOKENS, AlignmentSettings, align_corpus
from hybridmt.align.links import alignment_error_rate, format_links, pack_link, parse_links, unpack_link
from hybridmt.core.arrays import digest_arrays
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.memory import limited_memory
from hybridmt.runtime.shards import scheduled_by
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary
from tests.clusters import LoopbackCluster

EUROPARL = Path(__file__).parents[3] / "shared" / "data" / "align"


def cipher_corpus(pairs=400):
    """A word-for-word translation that moves the last word forward and inserts a particle."""
    random = np.random.default_rng(1)
    source, target, gold = [], [], []
    for length in random.integers(3, 25, pairs):
        words = random.integers(0, 150, length).tolist()
        order = [0, length - 1, *range(1, length - 1)]
        order.insert(random.integers(length), None)
        source.append(words)
        target.append([0 if i is None else 200 - words[i] for i in order])
        gold.append(sorted(pack_link(i, j) for j, i in enumerate(order) if i is not None))
    return Ragged.from_rows(source), Ragged.from_rows(target), Ragged.from_rows(gold)


def align_lines(source_lines, target_lines):
    vocabularies = Vocabulary(), Vocabulary()
    source, target = (
        Ragged.from_rows([vocabulary.add(word) for word in line.split()] for line in lines)
        for vocabulary, lines in zip(vocabularies, (source_lines, target_lines), strict=True)
    )
    return align_corpus(
        source, target, 2, source_words=vocabularies[0].words, target_words=vocabularies[1].words
    )


def test_a_cipher_is_recovered():
    source, target, gold = cipher_corpus()
    assert alignment_error_rate(align_corpus(source, target, 1), gold) < 5


def test_threads_memory_and_a_scheduler_change_no_bit_of_the_model(monkeypatch, tmp_path):
    pytest.importorskip("distributed", reason="the cluster extra is not installed")
    source, target, _ = cipher_corpus()
    monkeypatch.setattr(aligner, "_SHARD_COUNT", 5)
    monkeypatch.setattr(aligner, "_LEAST_SHARD_CELLS", 1)
    train, models, links = aligner.train, [], []

    def record(*arguments):
        model = train(*arguments)
        models.append(digest_arrays(model))
        return model

    monkeypatch.setattr(aligner, "train", record)
    links += [align_corpus(source, target, threads) for threads in (1, 5)]
    monkeypatch.setattr(shards, "_MERGED_AT_ONCE", 1000)
    with limited_memory("1G"):
        links.append(align_corpus(source, target, 2))
    with LoopbackCluster(tmp_path) as cluster, scheduled_by(cluster.address):
        links.append(align_corpus(source, target, 1))
    assert models == models[:1] * 4
    assert len(set(map(digest_arrays, links))) == 1


def test_pairs_without_links_may_stand_anywhere_among_the_shards(monkeypatch):
    monkeypatch.setattr(aligner, "_LEAST_SHARD_CELLS", 1)
    lines = ["", "a b c", "", "", "a", "b c", "", "a b c d", "", ""]
    expected = [" ".join(f"{i}-{i}" for i in range(len(line.split()))) for line in lines]
    assert list(format_links(align_lines(lines, [line or "x" for line in lines]))) == expected


def test_a_table_too_large_for_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(aligner, "_BYTES_PER_SLOT", 1 << 20)
    with limited_memory("1G"), pytest.raises(UserError, match="Raise --memory"):
        align_corpus(*cipher_corpus()[:2], 1)


def test_a_lower_threshold_gives_more_links():
    source, target, _ = cipher_corpus(15)
    dense, sparse = (
        align_corpus(source, target, 1, settings=AlignmentSettings(link_threshold=threshold))
        for threshold in (0.05, 0.9)
    )
    assert len(dense.values) > len(sparse.values)


def test_spelling_links_names_against_the_word_order():
    links = align_lines(["Anna Berlin Carlos", "ja", "ja"], ["Carlos Anna berlin", "yes", "yes"])
    assert next(format_links(links)) == "0-1 1-2 2-0"


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ([], [], []),
        ([""], [""], [""]),
        (["Haus"], ["house"], ["0-0"]),
        (["ein kleines Haus"], ["a small house"], ["0-0 1-1 2-2"]),
        (["", "ja", "nein", "ja"], ["no", "yes", "", "yes"], ["", "0-0", "", "0-0"]),
        (["ja " * (MAX_TOKENS + 1), "ja"], ["yes", "yes"], ["", "0-0"]),
    ],
)
def test_edge_cases(source, target, expected):
    links = align_lines(source, target)
    assert list(format_links(links)) == expected
    assert (links.values.dtype, links.offsets.dtype) == (np.int32, np.int64)


def test_the_longest_pair_does_not_underflow():
    words = [f"{number}" for number in range(MAX_TOKENS)]
    links = align_lines([" ".join(words)], [" ".join(reversed(words))])
    assert links.values.tolist() == [pack_link(i, MAX_TOKENS - 1 - i) for i in range(MAX_TOKENS)]


sentences = st.lists(st.integers(0, 300), max_size=40)


@given(st.lists(st.tuples(sentences, sentences), max_size=8))
def test_links_are_sorted_and_inside_their_sentences(pairs):
    source, target = (Ragged.from_rows(pair[side] for pair in pairs) for side in (0, 1))
    with np.errstate(invalid="raise", divide="raise", over="raise"):
        links = align_corpus(source, target, 1)
    for (source_row, target_row), row in zip(pairs, links.rows(), strict=True):
        assert row == sorted(set(row))
        assert all(0 <= i < len(source_row) and j < len(target_row) for i, j in map(unpack_link, row))


def test_sides_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="cannot pair"):
        align_corpus(Ragged.from_rows([[1]]), Ragged.from_rows([]), 1)


@pytest.mark.skipif(not EUROPARL.exists(), reason="needs the Europarl gold links in ../shared")
def test_error_rate_on_europarl_is_below_eflomals():
    source, target = (
        gzip.decompress((EUROPARL / f"corpus.{language}.gz").read_bytes()).decode().split("\n")
        for language in ("de", "en")
    )
    gold = parse_links((EUROPARL / "gold-first-100.txt").read_text(encoding="utf-8").splitlines())
    assert alignment_error_rate(align_lines(source, target).span(range(100)), gold) < 18.9
