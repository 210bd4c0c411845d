from pathlib import Path

import pytest
from click.testing import CliRunner

from hybridmt.cli.main import main
from hybridmt.core.manifest import read_manifest
from hybridmt.corpora.corpus import open_corpus
from hybridmt.corpora.lines import read_lines
from hybridmt.recipes.adapting import Corpora, SelectSettings, select_corpora
from hybridmt.recipes.prepare import prepare_data
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.steps import StepCache
from hybridmt.text.languages import Pair
from tests.references import sample_lines, write_lines

PAIR = Pair("de", "en")
GIVEN = Corpora(["sample:train"], ["sample:dev"], [])


def selected(given=GIVEN, test=("sample:test",), adapt_to=(), cache=None, encoding="utf-8", **settings):
    settings = SelectSettings(**settings)
    return select_corpora(cache or StepCache(), PAIR, given, test, adapt_to, settings, encoding=encoding)


def pairs(specs, encoding="utf-8"):
    return list(open_corpus(specs[0], PAIR, encoding).pairs())


def invoke(command, *more):
    result = CliRunner().invoke(main, [*command.split(), *map(str, more)])
    assert result.exit_code == 0, result.output
    return result


def test_the_reference_has_no_say_even_where_the_pool_holds_test_pairs(tmp_path):
    write_lines(tmp_path / "test.de", sample_lines("train", "de")[:50])
    results = []
    for number, reference in enumerate([sample_lines("train", "en")[:50], ["other"] * 50]):
        write_lines(tmp_path / "test.en", reference)
        cache = StepCache(tmp_path / str(number))
        corpora = selected(test=[str(tmp_path / "test")], cache=cache, select=200, select_lm=100)
        results.append((pairs(corpora.train), Path(corpora.mono[0]).read_bytes()))
    assert results[0] == results[1]


def test_the_held_out_dev_set_is_the_usual_one_and_takes_none_of_the_budget():
    corpora = selected(GIVEN._replace(dev=[]), select=300, select_lm=9999)
    usual = prepare_data(StepCache(), PAIR, train=GIVEN.train)
    dev, train = pairs(corpora.dev), pairs(corpora.train)
    assert dev == list(zip(usual.dev_source, usual.dev_reference, strict=True))
    assert len(train) == 300 and not set(train) & set(dev)
    lm_text = [*read_lines(Path(corpora.mono[0])), *(target for _, target in train + dev)]
    assert sorted(lm_text) == sorted(sample_lines("train", "en"))


def test_lm_text_alone_can_be_selected_and_adapts_to_nothing(tmp_path):
    mono = write_lines(tmp_path / "mono", ["Quarterly earnings disappointed", "Cut the bread."])
    corpora = selected(GIVEN._replace(mono=[str(mono)]), test=(), select_lm=1)
    assert corpora.train == GIVEN.train and not corpora.adapted_to
    assert list(read_lines(Path(corpora.mono[0]))) == ["Cut the bread."]


def test_the_selection_has_the_encoding_of_the_build(tmp_path):
    for language, text in (("de", "süß\nKäse\n"), ("en", "sweet\ncheese\n")):
        (tmp_path / f"old.{language}").write_text(text, encoding="utf-16")
    old = [str(tmp_path / "old")]
    corpora = selected(Corpora(old, old, []), old, encoding="utf-16", select=2)
    assert pairs(corpora.train, "utf-16") == [("süß", "sweet"), ("Käse", "cheese")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"select": 5, "test": ()}, "--test or --adapt-to"),
        ({"select": 5, "select_words": 5}, "one of them"),
        ({"select_lm": 5}, "Give --mono"),
        ({"adapt_to": ["text"]}, "Give --select too"),
        ({"select": 5, "select_random": True, "adapt_to": ["text"]}, "--adapt-to would do nothing"),
    ],
)
def test_options_that_do_not_go_together(arguments, message):
    with pytest.raises(UserError, match=message):
        selected(**arguments)


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ("--test sample:test", "was adapted to sample:test"),
        ("--adapt-to text.txt", "was adapted to a test set that may be sample:test"),
        ("--select-random", None),
    ],
)
def test_compare_warns_of_an_adapted_system(tmp_path, monkeypatch, options, warning):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "text.txt", sample_lines("test", "de"))
    build = "smt build --pair de-en --train sample:train --dev sample:dev --tune-iterations 0 --out system"
    summary = invoke(f"{build} --select 300 --select-lm 100 {options}").stdout
    assert "2,615  in the pool" in summary and "300  selected" in summary
    assert read_manifest(tmp_path / "system").adapted == bool(warning)
    warnings = invoke("compare system system --test sample:test --metrics bleu").stderr
    assert warning in warnings if warning else "adapted" not in warnings


def test_a_neural_system_trains_on_the_selection(tmp_path):
    for language in PAIR:
        write_lines(tmp_path / f"few.{language}", sample_lines("test", language)[:4])
    train = (
        "nmt train --pair de-en --train sample:train --select 100 --steps 3 --width 64 --layers 1 --threads 1"
    )
    invoke(train, "--dev", tmp_path / "few", "--test", tmp_path / "few", "--out", tmp_path / "system")
    manifest = read_manifest(tmp_path / "system")
    assert manifest.adapted
    assert {record.role: record.lines for record in manifest.data} == {"train": 100, "dev": 4, "adapt": 4}
