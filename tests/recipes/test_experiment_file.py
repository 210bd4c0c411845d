"""What is wrong with an experiment file is said before any work, by its key."""

import copy
import json
import tomllib

import click
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hybridmt.cli.main import main
from hybridmt.recipes import experiment_file
from hybridmt.recipes.experiment import run_experiment
from hybridmt.recipes.experiment_commands import COMMANDS
from hybridmt.recipes.experiment_file import read_study
from hybridmt.recipes.experiment_paths import content_digest
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import step_cache_folder
from hybridmt.text.languages import Pair
from tests.references import sample_lines, write_lines

STUDY = """
pair = "de-en"
[data]
train = "data/train"
dev = "data/dev.de, data/dev.en"
test = { news = "data/test", suite = "challenge" }
[systems.base]
command = "smt build"
lm_order = 3
pop-limit = 10
[systems."with = comma, too"]
like = "base"
lm-order = false
neural-lm = "target"
[systems.both]
command = "combine"
systems = ["base", "with = comma, too"]
[report]
metrics = "chrf, bleu"
[published]
pairs = 100
figures.news.bleu.base = 30
[variants.a]
systems.base.lm-order = 2
[variants.b]
like = "a"
data.test.suite = false
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    (tmp_path / "study/data").mkdir(parents=True)
    for part in ("train", "dev", "test"):
        for language in ("de", "en"):
            write_lines(tmp_path / f"study/data/{part}.{language}", sample_lines(part, language)[:20])
    write_lines(tmp_path / "study/data/uneven.de", ["a", "b"])
    write_lines(tmp_path / "study/data/uneven.en", ["a"])
    write_lines(tmp_path / "elsewhere.en", ["a"] * 20)
    (tmp_path / "study/study.toml").write_text(STUDY, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "study/study.toml"


def test_paths_are_the_files_and_keys_reach_the_recipes_settings(file):
    study = read_study(file)
    base, other, both = study.jobs.values()
    data = file.parent / "data"
    assert base.values["train"] == [str(data / "train")]
    assert both.values["dev"] == [f"{data / 'dev.de'},{data / 'dev.en'}"]
    assert both.values["systems"] == [str(base.folder), str(other.folder)]
    assert base.folder == file.parent / "runs/study/systems/base"
    first, second = (job.command.arguments(job.values)["settings"] for job in (base, other))
    assert (first.lm_order, first.search.pop_limit, first.neural_lm) == (3, 10, ())
    assert (second.lm_order, second.search.pop_limit, second.neural_lm) == (6, 10, ("target",))
    assert study.report.metrics[:2] == ["chrf", "bleu"] and not study.other_data


def test_variants_and_changes_come_on_top_and_given_data_is_found_from_the_working_directory(file):
    changes = ["systems.base.preset=paper", 'systems."with = comma, too".seed=4', "systems.base.seed = 3"]
    study = read_study(file, ["b"], {"train": ["study/data/dev", "sample:dev"]}, changes)
    values = study.jobs["base"].values
    assert (values["lm-order"], values["preset"], values["seed"]) == (2, "paper", 3)
    assert study.jobs["with = comma, too"].values["seed"] == 4
    assert values["train"] == [str(file.parent / "data/dev"), "sample:dev"]
    assert list(study.tests) == ["news"] and study.other_data and study.out.name == "study-b"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_of_a_command_is_a_key(name):
    command = main
    for word in name.split():
        command = command.commands[word]
    options = {
        (each.name if isinstance(each, click.Argument) else max(each.opts, key=len)).removeprefix("--")
        for each in command.params
    }
    assert options - COMMANDS[name].options.keys() <= {
        "pair",
        "out",
        "test",
        "threads",
        "memory",
        "scheduler",
    }


@pytest.mark.parametrize(
    "change, said",
    [
        ("sytems.a.command=x", "key sytems: .* Did you mean systems"),
        ("data.trian=x", "key data.trian: .* Did you mean train"),
        ("data.pair=de-en", "key data.pair: .* above the first table"),
        ("pair=german", "key pair: Cannot tell"),
        ("systems.base.lm-oder=3", "key systems.base.lm-oder: .* Did you mean lm-order"),
        ("systems.base.threads=3", "key systems.base.threads: .* --threads"),
        ("systems.base.lm-order=99", "key systems.base.lm-order: .* not 99"),
        ("systems.base.lm-order=true", "key systems.base.lm-order: It is no switch"),
        ("systems.base.engine=mozes", "key systems.base.engine: .* Did you mean moses"),
        ("systems.base.neural-lm=bilingal", "key systems.base.neural-lm: .* Did you mean bilingual"),
        ("systems.base.command=smt biuld", "key systems.base.command: .* Did you mean smt build"),
        ("systems.new.comand=combine", "key systems.new: .* Did you mean command"),
        ("systems.base.ngram-lm=false", "key systems.base: .* no language model"),
        ("systems.base.select-random=true", "key systems.base: .* Give --select too"),
        ("systems.base.engine=moses", "key systems.base: No container engine"),
        ("systems.base.like=bose", "key systems.base.like: .* Did you mean base"),
        ("systems.base.like=base", "key systems.base.like: base would be like itself"),
        ("systems.base.pair=en-de", "key systems.base: `smt build` needs the key train"),
        ("systems.base.pair=fr-en", "key systems.base.pair: The study is for de-en"),
        ("systems.both.systems=['bsae', 'base']", "key systems.both.systems: .* Did you mean base"),
        ("systems.both.systems=['base', 'both']", "key systems.both: both needs both"),
        ("systems.both.systems=['base']", "key systems.both: .* at least two"),
        ("systems.both.dev=data/uneven", "key systems.both.dev: .* has 2 lines"),
        ("systems.BASE.like=base", "key systems.BASE: Its folder would be that of base"),
        ("systems.old.folder=data", "key systems.old: .* is not a system"),
        ("systems.theirs.outputs=data/test.en", "key systems.theirs.outputs: .* for each test set"),
        ("systems.theirs.outputs.new=data/test.en", "key systems.theirs.outputs.new: .* Did you mean news"),
        (
            "systems.theirs.outputs=['data/test.en', 'data/test.en']",
            "key systems.theirs.outputs: .* 20 lines",
        ),
        ("data.train=data/none", "key data.train: Found neither"),
        ("data.dev=data/dev.de,elsewhere.en", "key data.dev: .*elsewhere.en is not a file"),
        ("data.test.news=data/uneven", "key data.test.news: .* has 2 lines"),
        ("report.metrics=blue", "key report.metrics: .* Did you mean bleu"),
        ("report.html=data/train.en", "key report.html: .* ends in .html"),
        ("data.train=[]", "key systems.base: .* needs the key train"),
        (r'data.train="data\train"', "key data.train: .* Write paths with /"),
        ("systems.v1.2.command=combine", 'key systems.v1: .* needs quotes: .systems."v1.2"'),
        ("systems.bse.lm-order=3", "key systems.bse: .* Did you mean base"),
        ("out=data", "key out: .* not a study's folder"),
        ("published.figures.news.bleu.bass=1", "key published.figures.news.bleu.bass: .* Did you mean base"),
        ("published.figures.new.bleu.base=1", "key published.figures.new: .* Did you mean news"),
    ],
)
def test_a_mistake_is_named_before_any_work(file, no_engine, change, said):
    with pytest.raises(UserError, match=f"study.toml, {said}") as caught:
        run_experiment(file, changes=change)
    assert "\n" not in str(caught.value)
    assert not (file.parent / "runs").exists() and not any(step_cache_folder().iterdir())


@pytest.mark.parametrize(
    "use", ["data.train=pairs.csv:de,en", "data.train=.", "systems.x.outputs=['pairs.csv', 'pairs.csv']"]
)
def test_the_scores_replace_no_file_that_the_study_reads(file, use):
    write_lines(file.with_name("pairs.csv"), ["de,en", "Hund,dog"])
    with pytest.raises(UserError, match="take the place of the input"):
        run_experiment(file, changes=[use, "report.csv=pairs.csv"])


@pytest.mark.parametrize(
    "line, said",
    [
        ("pair = “de-en”", "straight quotes"),
        ('pair\xa0= "de-en"', "no-break"),
        ("pair = de-en", "in quotes"),
        ("mbr = True", "true or false"),
        ("[data", "Correct that line"),
    ],
)
def test_a_slip_in_typing_is_named(file, line, said):
    file.write_text(f"title = 'x'\r\n{line}\r\n", encoding="utf-8", newline="")
    with pytest.raises(UserError, match=f"line 2.*{said}"):
        read_study(file)


def test_a_variant_replaces_no_report_of_the_real_run(file):
    file.write_text(STUDY.replace("[report]", "[report]\nhtml = 'paper.html'"), encoding="utf-8")
    assert [read_study(file, names).report.html.name for names in ([], ["a"])] == [
        "paper.html",
        "paper-a.html",
    ]
    assert read_study(file, ["a"], changes=["report.html=mine.html"]).report.html.name == "mine.html"


@pytest.mark.parametrize("key", ["old.folder", "both.systems"])
def test_a_folder_that_the_study_builds_cannot_stand_for_a_fixed_system(file, key):
    (file.parent / "runs/study/systems/base").mkdir(parents=True)
    with pytest.raises(UserError, match=f"key systems.{key}: The study builds base in"):
        read_study(file, changes=[f"systems.{key}=runs/study/systems/base"])


def test_a_suite_counts_by_its_text_wherever_that_lies(file):
    (file.parent / "suite.toml").write_text(
        "[text]\nde = 'data/test.de'\nen = 'data/test.en'", encoding="utf-8"
    )

    def digest():
        return content_digest(str(file.parent), "corpus", Pair("de", "en"), "utf-8")

    before = digest()
    file.write_text("# changed", encoding="utf-8")
    assert digest() == before
    write_lines(file.parent / "data/test.de", ["anders"] * 20)
    assert digest() != before


def test_a_system_that_must_wait_is_checked_too(file):
    changes = ["systems.first={command='nmt train'}", "systems.second={like='first', from='first', width=64}"]
    with pytest.raises(UserError, match=r"key systems\.second: --width is fixed"):
        run_experiment(file, changes=changes)


def places(table, above=()):
    for key, value in table.items():
        yield (*above, key)
        if isinstance(value, dict):
            yield from places(value, (*above, key))


PARSED = tomllib.loads(STUDY) | {"out": "out", "notes": "a", "encoding": "utf-8"}
ODD = [
    "",
    "~nobody-here",
    "a\0",
    ",",
    ".",
    "/",
    "x" * 300,
    "base",
    -1,
    1.5,
    True,
    False,
    [],
    [[]],
    {},
    {"a": 1},
]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.sampled_from(list(places(PARSED))), value=st.sampled_from(ODD), as_list=st.booleans())
def test_any_value_anywhere_is_read_or_refused_in_one_line(file, monkeypatch, place, value, as_list):
    table = changed = copy.deepcopy(PARSED)
    for key in place[:-1]:
        table = table[key]
    table[place[-1]] = [value] if as_list else value
    monkeypatch.setattr(experiment_file, "read_toml", lambda _: changed)
    try:
        assert read_study(file, ["b"]).jobs
    except UserError as error:
        assert str(error).startswith("key ") and "\n" not in str(error), json.dumps(changed)
