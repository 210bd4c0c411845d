"""The drivers on real Moses, beside Moses' own scripts and the native engine."""

import gzip
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.align.aligner import DENSE, align_corpus
from hybridmt.align.links import alignment_error_rate, format_links, parse_links
from hybridmt.core.protocols import ForcedSpan, Source
from hybridmt.moses import giza, nplm, phrases
from hybridmt.moses.engine import MosesEngine
from hybridmt.moses.filtering import filter_tables
from hybridmt.moses.local import LocalRunner
from hybridmt.moses.model import MosesModel, standard_features
from hybridmt.moses.table_writer import write_tables
from hybridmt.moses.workplace import Workplace
from hybridmt.runtime.errors import UserError
from hybridmt.smt.decoder.settings import SearchSettings
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary
from tests.phrase_tables import phrase_table
from tests.references import MOSES, encode, needs_moses, sample_tokens, write_lines

MARKUP = ["|", "|||", "[", "]", "<b>", "&amp;", "<s>", "<unk>", "$", "({", "#"]


@pytest.fixture
def places(tmp_path):
    runner = LocalRunner(MOSES)

    def new_place(name, programs=(), threads=2):
        if not runner.programs.issuperset(programs):
            pytest.skip(f"MOSES lacks one of {programs}")
        (tmp_path / name).mkdir()
        return Workplace(runner, tmp_path / name, tmp_path / "logs" / name, threads)

    return new_place


def encoded(*texts):
    vocabularies = Vocabulary(), Vocabulary()
    return tuple(map(encode, texts, vocabularies)), vocabularies


@needs_moses
def test_mgiza_finds_a_known_alignment_and_symal_gets_what_moses_script_gives_it(places):
    random = np.random.default_rng(1)
    source = [random.choice(MARKUP * 2, 5, replace=False).tolist() for _ in range(40)]
    source = [list(dict.fromkeys(words)) for words in source]
    sides, vocabularies = encoded(source, [["the", *words] for words in source])
    classes, both = places("classes", giza.PROGRAMS), places("both", threads=4)
    giza.cluster_words(classes, sides, vocabularies)
    giza.align_both_ways(both, sides, classes.folder)
    links = giza.symmetrise(places("links"), sides, both.folder)
    gold = parse_links(" ".join(f"{at}-{at + 1}" for at in range(len(words))) for words in source)
    assert alignment_error_rate(links, gold) < 15  # which allows for a link to "the"

    merged = {}
    for side in ("source", "target"):
        lines = [line for part in both.folder.glob(f"{side}.A3*") for line in part.read_text().splitlines()]
        pairs = sorted(zip(*[iter(lines)] * 3, strict=True), key=lambda pair: int(pair[0].split()[3][1:-1]))
        merged[side] = write_lines(classes.folder / side, [line for pair in pairs for line in pair])
    script = [MOSES / "scripts/training/giza2bal.pl", "-d", merged["target"], "-i", merged["source"]]
    symal = [MOSES / "bin/symal", "-alignment=grow", "-diagonal=yes", "-final=yes", "-both=yes"]
    joined = subprocess.run(script, capture_output=True, check=True).stdout
    theirs = subprocess.run(symal, input=joined, capture_output=True, check=True).stdout.decode().splitlines()
    assert list(format_links(links)) == list(format_links(parse_links(theirs)))

    for part in both.folder.glob("source.A3*"):
        part.write_bytes(part.read_bytes()[:500])
    with pytest.raises(UserError, match="mgiza aligned only"):
        giza.symmetrise(places("cut"), sides, both.folder)


@needs_moses
def test_mgiza_can_tell_which_words_are_equally_long(places):
    words = ["a", "$", "NULL", "Haus", "Gartenzaun", *(f"w{number}" for number in range(100, 200))]
    sides, vocabularies = encoded([words], [words])
    classes = places("classes", giza.PROGRAMS)
    giza.cluster_words(classes, sides, vocabularies)
    rows = [line.split() for line in (classes.folder / "source.vcb").read_text().splitlines()[1:]]
    assert len({len(spelling) - len(vocabularies[0].words[int(id_)]) for id_, spelling, _ in rows}) == 1
    classified = (classes.folder / "source.vcb.classes").read_text().split()[::2]
    assert sorted(classified) == sorted(spelling for _, spelling, _ in rows)


def test_pairs_that_mgiza_would_cut_are_left_out():
    lengths = [(100, 100), (101, 90), (1, 9), (10, 1), (0, 0)]
    source, target = (Ragged.from_rows([5] * pair[side] for pair in lengths) for side in (0, 1))
    assert giza.alignable_rows(source, target).tolist() == [0, 2]


def scores(path):
    rows = [line.split(" ||| ") for line in gzip.decompress(path.read_bytes()).decode().splitlines()]
    return {(row[0], row[1]): [float(value) for value in row[2].split()] for row in rows}


@needs_moses
def test_the_tables_are_the_native_engines(places, tmp_path):
    sides, vocabularies = encoded(*([*sample_tokens("train", x)[:100], MARKUP] for x in ("de", "en")))
    words = {"source_words": vocabularies[0].words, "target_words": vocabularies[1].words}
    links = align_corpus(*sides, 1, **words, settings=DENSE)
    place = places("tables", phrases.PROGRAMS)
    count = phrases.train_tables(place, sides, vocabularies, links, 4)
    names = phrases.PHRASE_TABLE, phrases.REORDERING_TABLE
    write_tables(phrase_table(*sides, links, 4), *vocabularies, *(tmp_path / n for n in names))
    assert sorted(path.name for path in place.folder.iterdir()) == sorted(names)
    for name in names:
        theirs, ours = scores(place.folder / name), scores(tmp_path / name)
        assert theirs.keys() == ours.keys() and len(ours) == count
        assert np.allclose([theirs[pair] for pair in ours], list(ours.values()), rtol=1e-3)


@needs_moses
@pytest.mark.parametrize("kind", ["target", "bilingual"])
def test_nplm_lets_the_decoder_choose_where_the_table_cannot(places, tmp_path, monkeypatch, kind):
    """The target text counts up. Only the bilingual model sees the source, which says where it starts."""
    starts = np.random.default_rng(1).integers(4, size=250) * (kind == "bilingual")
    numbers = [[(start + at) % 4 for at in range(4)] for start in starts]
    sides, vocabularies = encoded(*([[f"{side}{n}" for n in row] for row in numbers] for side in "s'"))
    for setting in ("input_embedding_dimension", "output_embedding_dimension", "num_noise_samples"):
        monkeypatch.setitem(nplm._SETTINGS, setting, 24)
    place = places("model", [nplm.PROGRAM], threads=1)
    if kind == "target":
        nplm.train_target_model(place, sides[1], vocabularies[1], 40)
        feature = nplm.target_feature("neural", place.folder)
    else:
        nplm.train_bilingual_model(place, sides, vocabularies, parse_links(["0-0 1-1 2-2 3-3"] * 250), 40)
        feature = nplm.bilingual_feature("neural", place.folder)
    entries = [f"s{s} ||| &apos;{t} ||| 1 ||| 0-0" for s in range(4) for t in range(4)]
    model = MosesModel([*standard_features(write_lines(tmp_path / "table", entries), None, 1), feature])
    engine = MosesEngine(place.runner, model, SearchSettings(distortion_limit=0))
    rows = sorted(set(map(tuple, numbers)))
    sources = [Source([f"s{n}" for n in row]) for row in rows]
    forced = Source(["s0", "x", "y"], [ForcedSpan(1, 3, ("a", "<b>"))])
    lists = engine.nbest([*sources, forced], {each.name: [1] for each in model.features}, 1)
    assert [lists.tokens(at) for at in range(len(rows))] == [[f"'{n}" for n in row] for row in rows]
    assert lists.tokens(len(rows))[1:] == ["a", "<b>"]


PHRASES = st.lists(st.sampled_from(["a", "b", "é"]), min_size=1, max_size=9)


@given(st.lists(PHRASES, max_size=3), st.lists(PHRASES, max_size=12))
def test_filtering_keeps_just_the_phrases_of_the_sentences(tmp_path_factory, sentences, entries):
    folder = tmp_path_factory.mktemp("filtered")
    lines = [f"{' '.join(phrase)} ||| a ||| 1" for phrase in entries]
    table = write_lines(folder / "table", lines)
    filter_tables(MosesModel(standard_features(table, table)), sentences, folder)
    wanted = [x for x in lines if any(f" {x.partition('|')[0]}" in f" {' '.join(s)} " for s in sentences)]
    for name in ("phrase_table", "reordering"):
        assert (folder / name / "table").read_text(encoding="utf-8").splitlines() == wanted
