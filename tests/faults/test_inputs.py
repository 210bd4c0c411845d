"""Awkward text and paths through whole commands, where the parts' own tests leave a gap between them."""

import json
import os
import shlex
import threading
import unicodedata
from pathlib import Path

import pytest
from click.testing import CliRunner

import hybridmt
from hybridmt.cli.main import main
from hybridmt.core.manifest import read_manifest
from hybridmt.recipes.smt_build import build_smt
from hybridmt.recipes.smt_settings import BuildSettings
from hybridmt.runtime.parallel import thread_map
from tests.faults.builds import contents
from tests.references import MOSES, needs_moses, sample_lines, write_lines

FIXTURES = Path(__file__).parents[1] / "fixtures"
OTHER_KINDS = ["imported", "smt-neural", "nmt", "pretrained", "combined"]
LINE = "Die Suppe ist heiß für Köche."
SOURCE, TARGET = (sample_lines("train", language)[:120] for language in ("de", "en"))


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def build(folder, sides, *options, pair="de-en"):
    """`sides` are the bytes of the training files. The dev set is held out of them."""
    folder.mkdir(exist_ok=True)
    for language, content in zip(("de", "en"), sides, strict=True):
        (folder / f"train.{language}").write_bytes(content)
    data = ["--train", folder / "train", "--dev-size", 10, "--tune-iterations", 1]
    return command("smt", "build", "--pair", pair, *data, "--out", folder / "system", *options)


def saved(lines, encoding="utf-8"):
    return "".join(line + "\n" for line in lines).encode(encoding)


def test_files_however_saved_and_codes_however_written_give_the_same_system(tmp_path):
    assert build(tmp_path / "clean", [saved(SOURCE), saved(TARGET)]).exit_code == 0
    spaces = [*"\r\u2028\u2029\x85\f\t\xa0", "   "]
    untidy = [
        line.replace(" ", spaces[at % len(spaces)], 1).replace("en", "e\xadn")
        for at, line in enumerate(SOURCE)
    ]
    source = unicodedata.normalize("NFD", "\r\n".join(untidy)).encode("utf-8-sig")
    assert build(tmp_path / "untidy", [source, saved(TARGET)], pair="DE_at-en-US").exit_code == 0

    legacy = [saved(side, "cp1252") for side in (SOURCE, TARGET)]
    refusal = build(tmp_path / "legacy", legacy).stderr.splitlines()[-1]
    line = next(number for number, line in enumerate(SOURCE, 1) if not line.isascii())
    assert f"train.de, line {line}," in refusal and "--encoding" in refusal
    assert build(tmp_path / "legacy", legacy, "--encoding", "cp1252").exit_code == 0
    for name in ("untidy", "legacy"):
        assert contents(tmp_path / name / "system") == contents(tmp_path / "clean/system")


def test_uneven_sides_leave_no_finished_step(tmp_path):
    result = build(tmp_path, [saved(SOURCE), saved(TARGET[:-1])])
    assert "train.de has 120 lines" in result.stderr and "train.en has 119" in result.stderr
    assert not list(Path(os.environ["HYBRIDMT_CACHE"]).glob("*/step.json"))


def test_the_count_of_each_kind_of_dropped_pair_is_shown(tmp_path):
    bad = [("", "salt"), *[("Salz " * 200, "salt " * n) for n in (200, 201)], *[(SOURCE[0], TARGET[0])] * 5]
    bad += [("Salz", "salt " * n) for n in (20, 21, 22)]
    test = [
        write_lines(tmp_path / f"test.{code}", side[1:5]) for code, side in (("de", SOURCE), ("en", TARGET))
    ]
    sides = [
        saved([*side, *more]) for side, more in zip((SOURCE, TARGET), zip(*bad, strict=True), strict=True)
    ]
    shown = build(tmp_path, sides, "--dev", "sample:dev", "--test", ",".join(map(str, test))).output
    for count, reason in enumerate(["empty", "longer than", "times as long", "dev or test", "duplicate"], 1):
        (line,) = [line for line in shown.splitlines() if reason in line]
        assert str(count) in line.split()


@pytest.mark.parametrize(
    ("language", "words", "sentence", "tokenizer"),
    [
        ("zh", ["医生", "老师", "学生", "司机", "朋友"], "{}喜欢{}。", "zh"),
        ("ar", ["الطبيب", "المعلم", "الطالب", "السائق", "الصديق"], "{} يحب {} كثيرا؟", "13a"),
        ("ru", ["Анна", "Иван", "Ольга", "Пётр", "Юрий"], "{} и {} дома.", "13a"),
    ],
)
def test_other_scripts_are_learnt_word_by_word_and_scored_as_suits_them(
    tmp_path, language, words, sentence, tokenizer
):
    names, english = ["Ann", "Ivan", "Olga", "Peter", "Yuri"], "{} likes {}."
    pairs = [(a, b) for a in range(5) for b in range(5)]
    for name, rows in (("train", pairs[3:]), ("dev", pairs[:1]), ("test", pairs[1:3])):
        write_lines(tmp_path / f"{name}.{language}", [sentence.format(words[a], words[b]) for a, b in rows])
        write_lines(tmp_path / f"{name}.en", [english.format(names[a], names[b]) for a, b in rows])
    sets = [tmp_path / name for name in ("train", "dev", "test")]
    for pair in (f"{language}-en", f"en-{language}"):
        report = build_smt(pair, *sets, out=tmp_path / pair, settings=BuildSettings(tune_iterations=0))
        assert (
            report.results[-1].translations
            == sets[2].with_suffix(f".{pair[3:]}").read_text("utf-8").splitlines()
        )
    (row,) = json.loads(command("evaluate", tmp_path / pair, "--test", sets[2], "--json").stdout)
    assert row["bleu"] == pytest.approx(100) and f"tok:{tokenizer}" in json.dumps(row)


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_every_kind_of_system_takes_untidy_blank_and_long_lines(kind, monkeypatch):
    system = hybridmt.load(FIXTURES / f"{kind}-format-1", threads=1)
    untidy = [LINE.replace(" ", space) for space in [*"\r\u2028\u2029\x85\f\t\xa0", "  "]]
    untidy += ["\ufeff" + unicodedata.normalize("NFD", LINE), LINE.replace("pp", "p\xadp")]
    assert [system.translate([line]) for line in untidy] == [system.translate([LINE])] * len(untidy)

    search, asked = system.search, []
    monkeypatch.setattr(
        system, "search", lambda segments, size: asked.extend(segments) or search(segments, size)
    )
    assert system.translate(["", " \t"]) == ["", ""] and not asked
    sentence = (
        "Das Haus ist klein und die Suppe ist heiß und das Salz ist in der Suppe auf www.example.org da."
    )
    (paragraph,) = system.translate([" ".join([sentence] * 100)])
    assert paragraph.count("www.example.org") == 100 and len(paragraph.splitlines()) == 1


@needs_moses
@pytest.mark.usefixtures("no_engine")
def test_markup_characters_survive_training_and_translation_by_moses(tmp_path):
    marks = ["|", "|||", "[]", "<b>", "&amp;", "<s>", "</s>", "<unk>", "@-@", "▁"]
    source, target = ([f"{a} {mark} {b}." for mark in marks] for a, b in (("Hund", "Katze"), ("Dog", "cat")))
    options = ["--engine", "moses", "--aligner", "native", "--moses", MOSES, "--tune-iterations", 0]
    result = build(
        tmp_path, [saved(SOURCE + source), saved(TARGET + target)], "--dev", "sample:dev", *options
    )
    assert result.exit_code == 0, result.output
    assert hybridmt.load(tmp_path / "system").translate(source) == target


@pytest.mark.skipif(os.name != "posix", reason="Windows allows no quotes in a name")
def test_an_odd_path_stays_text_in_the_next_command_and_in_moses_ini(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "a 'b' \"c\" $(touch ran) [d]"
    result = build(folder, [saved(SOURCE), saved(TARGET)])
    assert str(folder / "system") in shlex.split(result.stdout.rpartition("Next:")[2])
    assert read_manifest(folder / "system").kind == "smt"

    export = tmp_path / "$(ls)'x'\"y\""
    assert command("smt", "export", FIXTURES / "smt-format-1", "--out", export).exit_code == 0
    assert f"path={export}/" in (export / "moses.ini").read_text(encoding="utf-8")
    assert command("smt", "import", export / "moses.ini", "--pair", "de-en", "--out", "back").exit_code == 0
    assert hybridmt.load("back").translate(["Die Suppe ist heiß."]) == ["The soup is hot."]
    assert not (tmp_path / "ran").exists()


def test_shards_that_finish_last_first_come_back_in_order():
    finished = [threading.Event() for _ in range(4)]

    def work(shard):
        assert all(later.wait(60) for later in finished[shard + 1 :])
        finished[shard].set()
        return shard

    assert list(thread_map(work, range(4), threads=4)) == [0, 1, 2, 3]
