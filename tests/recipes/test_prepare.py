import unicodedata

import numpy as np
import pytest

from hybridmt import UserError
from hybridmt.core import stored_rows
from hybridmt.core.arrays import digest_arrays
from hybridmt.corpora.fingerprints import fingerprints
from hybridmt.recipes import prepare as prepare_module
from hybridmt.recipes import prepare_reading
from hybridmt.recipes.prepare import prepare_data
from hybridmt.runtime.steps import StepCache
from hybridmt.text.languages import Pair

PAIRS = [
    (f"Der Hund läuft mit der Anna {n} km.", f"The dog runs {n} km with the girl Anna.") for n in range(40)
]
DEV = [("Die Katze schläft.", "The cat sleeps."), ("Danke, Anna.", "Thanks, Anna.")]


@pytest.fixture
def prepare(tmp_path):
    def write(name, lines):
        (tmp_path / name).write_bytes("".join(line + "\n" for line in lines).encode())
        return tmp_path / name

    def corpus(name, pairs):
        write(f"{name}.de", [source for source, _ in pairs])
        write(f"{name}.en", [target for _, target in pairs])
        return str(tmp_path / name)

    def prepare(train=PAIRS, devs=(DEV,), test=(), mono=(), cache=None, **options):
        return prepare_data(
            cache or StepCache(),
            Pair("de", "en"),
            train=[corpus("train", train)],
            dev=[corpus(f"dev{number}", dev) for number, dev in enumerate(devs)],
            test=[corpus("test", test)] if test else [],
            mono=[write("mono.en", mono)] if mono else [],
            **options,
        )

    return prepare


def lines(text, vocabulary):
    return [" ".join(vocabulary.decode(row)) for row in text.rows()]


def test_clean_data_is_kept_and_truecased(prepare, caplog):
    data = prepare()
    assert lines(data.source, data.source_vocabulary)[0] == "der Hund läuft mit der Anna 0 km ."
    assert lines(data.target, data.target_vocabulary)[-1] == "the dog runs 39 km with the girl Anna ."
    assert list(zip(data.dev_source, data.dev_reference, strict=True)) == DEV
    assert [(r.role, r.name, r.lines) for r in data.records] == [("train", "train", 40), ("dev", "dev0", 2)]
    assert data.seen.tolist() == sorted(fingerprints(source for source, _ in PAIRS).tolist())
    assert "cat" not in data.target_vocabulary.ids
    assert not data.dropped and not caplog.messages


def test_bad_pairs_are_dropped_whole_and_counted(prepare):
    test = [("Ein Test.", "a test.")]
    bad = [
        ("", "orphan"),
        ("Wort", " "),
        ("x " * 127, "long " * 20),
        ("a", "b " * 10),
        PAIRS[3],
        DEV[0],
        *test,
    ]
    data = prepare(bad[:4] + PAIRS + bad[4:], test=test, mono=["more text", "", "a test."])
    assert data.pairs_read == 47
    assert data.dropped == {
        "empty on one side or both": 2,
        "also in the dev or test data": 2,
        "longer than 126 tokens": 1,
        "one side over 9 times as long as the other": 1,
        "duplicate of an earlier pair": 1,
    }
    clean = prepare()
    assert digest_arrays(data.source, data.target) == digest_arrays(clean.source, clean.target)
    extra = lines(data.lm_text, data.target_vocabulary)[40:]
    assert [line.split()[0] for line in extra] == ["orphan", "long", "b", "more"]


@pytest.mark.parametrize(("threads", "case"), [(1, str.lower), (2, str)])
def test_shards_blocks_and_workers_change_nothing(prepare, monkeypatch, tmp_path, threads, case):
    odd = [("", "Orphan"), ("Siehe <b>%s</b>.", "See <b>%s</b>."), ("", "")]
    train = [(source, case(target)) for source, target in [*PAIRS[:20], *odd, *PAIRS]]
    mono = [f"Line {n} of www.example.org has The Dog." for n in range(30)] + ["", PAIRS[0][1]]

    def digest(name):
        data = prepare(train, devs=(), mono=mono, cache=StepCache(tmp_path / name), threads=threads)
        words = data.source_vocabulary, data.target_vocabulary, data.wrapper.target_casing
        arrays = data.source, data.lm_text, data.seen, data.kept, *(each.to_array() for each in words)
        return digest_arrays(*arrays), data.dev_source, data.dropped

    expected = digest("whole")
    monkeypatch.setattr(prepare_reading, "SHARD_BYTES", 300)
    monkeypatch.setattr(prepare_reading, "WORKER_BYTES", 300)
    monkeypatch.setattr(stored_rows, "BLOCK_VALUES", 25)
    assert digest("in-pieces") == expected


def test_more_pairs_than_memory_can_clean_are_refused(prepare, monkeypatch):
    monkeypatch.setattr(prepare_module, "memory_budget", lambda: 1000)
    monkeypatch.setattr(prepare_module, "memory_reserve", lambda: 0)
    with pytest.raises(UserError, match=r"Cleaning 40 pairs takes .* Give more --memory"):
        prepare()


def test_untidy_files_give_the_same_ids(prepare):
    untidy = [
        (
            "\ufeff" + unicodedata.normalize("NFD", source).replace(" ", "\xa0\r", 2),
            target.replace("o", "o\xad") + "\r",
        )
        for source, target in PAIRS
    ]
    first, second = prepare(), prepare(untidy)
    assert digest_arrays(first.source, first.lm_text, first.seen) == digest_arrays(
        second.source, second.lm_text, second.seen
    )
    assert first.source_vocabulary.words == second.source_vocabulary.words


def test_dev_sets_are_pooled_and_sampled(prepare):
    devs = [[(f"Satz {name}{n}", f"line {name}{n}") for n in range(30)] for name in "ab"]
    data = prepare(devs=devs, dev_size=20)
    assert [source[5:] for source in data.dev_source] == [line[5:] for line in data.dev_reference]
    assert len(data.dev_source) == 20 and {source[5] for source in data.dev_source} == {"a", "b"}
    assert prepare(devs=devs, dev_size=20, seed=2).dev_source != data.dev_source


def test_a_held_out_dev_set_depends_on_the_text_alone(prepare):
    data, other = prepare(PAIRS * 2, devs=()), prepare(PAIRS[::-1], devs=(), seed=2)
    assert len(data.dev_source) == 4 and set(data.dev_source) == set(other.dev_source)
    assert data.source.row_count == data.lm_text.row_count == 36
    assert not np.isin(fingerprints(data.dev_source), data.seen).any()


@pytest.mark.parametrize(
    ("train", "warning"),
    [
        ([(source, target.lower()) for source, target in PAIRS], "train looks lowercased on its en side"),
        ([(source.replace(".", " ."), target) for source, target in PAIRS], "train looks tokenised"),
        ([pair[::-1] for pair in PAIRS], "sides swapped"),
    ],
)
def test_warnings_are_repeated_from_the_cache(prepare, caplog, train, warning):
    cache = StepCache()
    for seed in (1, 2):
        caplog.clear()
        prepare(train, cache=cache, seed=seed)
        assert warning in caplog.text
    assert [step.cached for step in cache.history] == [False, True]


def test_lowercased_text_takes_its_casing_from_dev_and_mono(prepare):
    data = prepare([(source.lower(), target.lower()) for source, target in PAIRS], mono=["With 3 KM to go"])
    assert lines(data.target, data.target_vocabulary)[0] == "the dog runs 0 KM with the girl Anna ."
    assert data.wrapper.prepare(["Der Hund"])[0].segments[0].tokens == ["der", "hund"]


def test_the_targets_quotes_are_learnt(prepare):
    assert prepare([(source, f"“{target}”") for source, target in PAIRS]).wrapper.settings["quotes"] == [
        "“",
        "”",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": []}, "No training pair is left.*files are empty"),
        ({"train": [("a", "")], "devs": ()}, "No training pair is left.*1 empty"),
        ({"devs": [[]]}, "dev data has no pair"),
    ],
)
def test_nothing_left_is_an_error(prepare, options, message):
    with pytest.raises(UserError, match=message):
        prepare(**options)
