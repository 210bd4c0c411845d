import gzip
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridmt.align.aligner import DENSE, align_corpus
from hybridmt.align.links import format_links
from hybridmt.core.protocols import Source
from hybridmt.lm.arpa_writer import write_arpa
from hybridmt.moses.escaping import escape
from hybridmt.moses.table_reader import read_tables
from hybridmt.moses.table_writer import write_tables
from hybridmt.runtime.errors import UserError
from hybridmt.smt.decoder.settings import SearchSettings
from hybridmt.smt.engine import NativeEngine
from hybridmt.smt.model import PhraseModel
from hybridmt.text.vocabulary import Vocabulary
from tests.moses_models import PHRASES, REORDERING, damaged
from tests.phrase_tables import phrase_table
from tests.references import MOSES, encode, estimate, needs_moses, sample_tokens, write_lines

MARKUP = ["|", "|||", "[", "]", "<b>", "&amp;", "<s>", "<unk>", "@-@", "▁"]
THEIR_TABLES = {
    "phrases.gz": "phrase-table.gz",
    "reordering.gz": "reordering-table.wbe-msd-bidirectional-fe.gz",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    vocabularies = Vocabulary(), Vocabulary()
    sides = []
    for language, vocabulary in zip(("de", "en"), vocabularies, strict=True):
        sentences = sample_tokens("train", language)[:800] + [[word, "."] for word in MARKUP]
        write_lines(folder / f"corpus.{language}", [escape(" ".join(words)) for words in sentences])
        sides.append(encode(sentences, vocabulary))
    links = align_corpus(*sides, 1, settings=DENSE)
    write_lines(folder / "aligned.ours", format_links(links))
    table = phrase_table(*sides, links)
    write_tables(table, *vocabularies, folder / "phrases.gz", folder / "reordering.gz")
    ngrams = estimate(sides[1], 4)
    write_arpa(folder / "lm.arpa", ngrams, vocabularies[1])
    return folder, PhraseModel(*vocabularies, table, {"lm": ngrams})


@pytest.fixture(scope="module")
def by_moses(built):
    folder, _ = built
    options = "-f de -e en -first-step 4 -alignment ours -reordering msd-bidirectional-fe".split()  # noqa: SIM905
    paths = ["-root-dir", folder, "-corpus", folder / "corpus", "-alignment-file", folder / "aligned"]
    command = [
        MOSES / "scripts/training/train-model.perl",
        *options,
        *paths,
        "-lm",
        f"0:4:{folder}/lm.arpa:8",
    ]
    (folder / "model").mkdir()
    subprocess.run(command, check=True, cwd=folder)
    return folder / "model"


def assert_same_entries(first, second, tolerance):
    def entries(path):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            return sorted(line.strip().split(" ||| ") for line in file)

    first, second = entries(first), entries(second)
    assert [fields[:2] + fields[3:] for fields in first] == [fields[:2] + fields[3:] for fields in second]
    scores = [np.array([fields[2].split() for fields in table], dtype=float) for table in (first, second)]
    np.testing.assert_allclose(*scores, rtol=tolerance)


def test_reading_and_writing_again_changes_nothing(built, tmp_path):
    folder, _ = built
    vocabularies = Vocabulary(), Vocabulary()
    table = read_tables(folder / "phrases.gz", folder / "reordering.gz", *vocabularies)
    assert all(word in vocabulary.ids for word in MARKUP for vocabulary in vocabularies)
    write_tables(table, *vocabularies, tmp_path / "phrases.gz", tmp_path / "reordering.gz")
    for name in THEIR_TABLES:
        assert_same_entries(folder / name, tmp_path / name, 2e-5)


@needs_moses
def test_from_the_same_links_the_tables_are_those_of_moses(built, by_moses):
    for ours, theirs in THEIR_TABLES.items():
        assert_same_entries(
            built[0] / ours, by_moses / theirs, 1e-3
        )  # Moses rounds its lexicon to 7 decimals


@needs_moses
def test_the_decoder_finds_what_moses_finds(built, by_moses):
    _, model = built
    sentences = sample_tokens("dev", "de")[:40]
    command = [MOSES / "bin/moses", "-f", by_moses / "moses.ini", "-v", "0", "-n-best-list", "-", "1"]
    text = "".join(escape(" ".join(words)) + "\n" for words in sentences)
    output = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True).stdout
    engine = NativeEngine(model, SearchSettings(pop_limit=2000, candidate_limit=10_000))
    scores = engine.nbest([Source(words) for words in sentences], model.starting_weights(), 1).scores
    assert scores.tolist() == pytest.approx(
        [float(line.split("|||")[-1]) for line in output.splitlines()], abs=0.01
    )


@pytest.mark.parametrize(
    "line",
    [
        "a ||| b",
        "a ||| b ||| 0.1",
        "a ||| b ||| x 1",
        " ||| b ||| 1 1",
        "a ||| b ||| -1 1",
        "a ||| b ||| 1 nan",
        "a ||| b ||| 1 1 ||| 0:0",
        "a ||| b ||| 1 1 ||| 0-1",
        "a ||| b ||| 1 1 ||| 0-0 ||| 1 1 inf",
    ],
)
def test_a_damaged_line_is_named(tmp_path, line):
    path = write_lines(tmp_path / "table", ["x ||| y ||| 0.5 0.5", line])
    with pytest.raises(UserError, match="table, line 2"):
        read_tables(path, None, Vocabulary(), Vocabulary())


def plain_entries(data):
    """(source, target, scores) of each line, read in the plainest way."""
    rows = [[field.split() for field in line.split(b"|||")] for line in data.split(b"\n") if line.strip()]
    return sorted((source, target, list(map(float, scores))) for source, target, scores, *_ in rows)


@settings(max_examples=150)
@given(damaged(PHRASES), damaged(REORDERING), st.sampled_from(["phrases", "reordering", "archive"]))
def test_a_damaged_table_is_refused_in_one_line_or_read_as_it_stands(
    tmp_path_factory, phrases, reordering, which
):
    folder = tmp_path_factory.getbasetemp()
    packed = gzip.compress(PHRASES.encode(), mtime=0)
    cut = packed[: len(phrases) % len(packed)]
    phrases = phrases if which == "phrases" else PHRASES.encode()
    (folder / "damaged-phrases").write_bytes(cut if which == "archive" else phrases)
    (folder / "damaged-reordering").write_bytes(reordering if which == "reordering" else REORDERING.encode())
    source, target = Vocabulary(), Vocabulary()
    try:
        table = read_tables(
            folder / "damaged-phrases", folder / "damaged-reordering", source, target, spell=str
        )
    except UserError as error:
        assert "damaged-" in str(error) and "\n" not in str(error)
        return
    nodes = np.repeat(np.arange(len(table.offsets) - 1), np.diff(table.offsets))
    sides = [
        [[word.encode() for word in vocabulary.decode(row)] for row in trie.spell(ends).rows()]
        for vocabulary, trie, ends in (
            (source, table.sources, nodes),
            (target, table.targets, table.pairs.targets),
        )
    ]
    found = sorted(zip(*sides, np.exp(table.pairs.scores, dtype=float).tolist(), strict=True))
    assert found == [(*pair, pytest.approx(scores, rel=1e-4)) for *pair, scores in plain_entries(phrases)]
    assert table.pairs.reordering.max() < len(table.reordering)
