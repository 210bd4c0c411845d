import io
import shutil
import tarfile

import pytest
from click.testing import CliRunner

import hybridmt
from hybridmt.cli.main import main
from hybridmt.moses.local import locate_programs
from hybridmt.recipes.moses_image import _fill_context
from hybridmt.recipes.smt_build import build_smt
from hybridmt.recipes.smt_settings import BuildSettings, presets
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import step_cache_folder
from tests.references import MOSES, needs_moses, sample_lines, write_lines

pytestmark = pytest.mark.usefixtures("no_engine")
# What Moses' pipeline builds too.
PLAIN_MODEL = {"class_lm": False, "pair_lm": False, "smooth_phrases": False, "back_off": False}


@pytest.fixture
def build(tmp_path):
    for language in ("de", "en"):
        lines = sample_lines("train", language)
        write_lines(tmp_path / f"train.{language}", [*lines[:80], "x " * 110])
        write_lines(tmp_path / f"dev.{language}", lines[80:90])

    def run(name, **settings):
        settings = BuildSettings(**{"tune_iterations": 0} | settings)
        moses = MOSES if settings.uses_moses else None
        train, dev = tmp_path / "train", tmp_path / "dev"
        return build_smt("de-en", train, dev, out=tmp_path / name, settings=settings, moses=moses)

    return run


def fresh_steps(report):
    return [step.name for step in report.steps if not step.cached]


@needs_moses
def test_the_paper_preset_builds_resumes_and_lends_its_links_to_the_native_engine(build, caplog):
    report = build("a 'b' $(c)", engine="moses", preset="paper", tune_iterations=2)
    steps = ["prepare", "mkcls", "mgiza", "symal", "extract", "kenlm", "filter-tables", "tune"]
    assert fresh_steps(report) == steps and len(report.tuning_history) == 2
    assert "No links for 1 " in caplog.text
    assert str(MOSES) not in (report.folder / "system.json").read_text(encoding="utf-8")
    moved = report.folder.rename(report.folder.with_name("moved"))
    assert (
        hybridmt.load(moved).translate(sample_lines("train", "de")[80:90]) == report.results[0].translations
    )
    assert fresh_steps(build("again", engine="moses", lm_order=3, back_off=False)) == ["kenlm", "tune"]
    mixed = build("mixed", aligner="mgiza", **PLAIN_MODEL)
    assert fresh_steps(mixed) == ["phrases", "lm", "tune"] and mixed.phrase_pairs == report.phrase_pairs


@needs_moses
def test_from_the_same_links_both_engines_give_the_same_features(build):
    lines = sample_lines("train", "de")[:10]
    reports = [
        build(engine, engine=engine, aligner="native", **PLAIN_MODEL) for engine in ("native", "moses")
    ]
    assert "mgiza" not in fresh_steps(reports[1])
    for (ours,), (theirs,) in zip(*(hybridmt.load(r.folder).nbest(lines, 1) for r in reports), strict=True):
        assert theirs.text == ours.text
        assert theirs.features == {name: pytest.approx(v, abs=0.01) for name, v in ours.features.items()}


@needs_moses
@pytest.mark.parametrize(
    ("without", "settings", "message"),
    [
        ("mgiza", {"aligner": "mgiza"}, r"lacks mgiza \(mgiza\)"),
        ("trainNeuralNetwork", {"engine": "moses", "preset": "paper-nplm"}, r"lacks nplm \(trainNeural"),
    ],
)
def test_what_a_distribution_lacks_is_named_before_any_work(tmp_path, without, settings, message):
    for name, path in locate_programs(MOSES.resolve()).items():
        if name != without:
            (tmp_path / name).symlink_to(path)
    with pytest.raises(UserError, match=message):
        build_smt("de-en", out=tmp_path / "system", settings=BuildSettings(**settings), moses=tmp_path)
    assert not any(step_cache_folder().iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--engine", "moses", "--preset", "paper"], "No container engine answers"),
        (["--aligner", "mgiza"], "No container engine answers"),
        (["--engine", "moses", "--moses", "."], "lacks mgiza and Moses and KenLM"),
        (["--moses", "."], "would not run Moses"),
        (["--preset", "papers"], "Choose from paper, paper-nplm"),
        (["--no-ngram-lm"], "no language model"),
        (["--engine", "moses", "--lm-order", "1"], "--lm-order 2 or more"),
    ],
)
def test_a_build_that_cannot_run_says_so_in_one_line(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["smt", "build", "--pair", "de-en", *arguments])
    assert result.exit_code == 1 and message in result.output and result.output.count("\n") == 1
    assert not any(step_cache_folder().iterdir()) and not any(tmp_path.iterdir())


def test_the_presets_are_the_papers_table_and_yield_to_options():
    rows = [BuildSettings(preset=name) for name in presets()]
    models = [(True, ()), (False, ("target",)), (False, ("bilingual",)), (True, ("target",))]
    assert [(row.split_hyphens, row.ngram_lm, row.neural_lm) for row in rows] == [
        (split, *model) for split in (True, False) for model in models
    ]
    assert {row.neural_lm_epochs for row in rows if row.neural_lm} == {10}
    changed = BuildSettings(preset="paper", lm_order=3, neural_lm=["bilingual"])
    assert (changed.lm_order, changed.neural_lm_epochs, changed.uses_moses) == (3, 10, False)


def test_an_image_gets_only_the_programs_and_libraries_of_an_archive(tmp_path):
    with tarfile.open(tmp_path / "release.tgz", "w:gz") as tar:
        for name in ("r/bin/moses", "r/lib/libx.so.1", "r/moses/Main.cpp", "../lmplz"):
            tar.addfile(tarfile.TarInfo(name), io.BytesIO())
    (tmp_path / "giza").mkdir()
    (tmp_path / "giza/mgiza").touch()
    zipped = tmp_path / shutil.make_archive(tmp_path / "giza", "zip", tmp_path / "giza")
    _fill_context(tmp_path / "context", [tmp_path / "release.tgz", zipped], tmp_path)
    packed = {path.name for path in (tmp_path / "context/distribution").glob("*/*")}
    assert packed == {"moses", "mgiza", "libx.so.1"} and not (tmp_path / "lmplz").exists()
    (tmp_path / "release.tgz").write_text("<html>Not found</html>", encoding="utf-8")
    with pytest.raises(UserError, match="not a whole tar or zip archive"):
        _fill_context(tmp_path / "other", [tmp_path / "release.tgz"], tmp_path)
