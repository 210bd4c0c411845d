import csv
import io
import json
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
from click.testing import CliRunner

from hybridmt.cli.main import main

REFERENCE = "The café opens at nine.\nA red fox ran over the old bridge.\nWe met Anna Winter there.\n"
OUTPUT = "The café is open at nine.\nOver the old bridge a red fox ran.\nwe met Anna there.\n"
TEST = ("--test", "t", "--pair", "de-en")


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("t.de", "eins\nzwei\ndrei\n")
    write("t.en", REFERENCE)
    write("out", OUTPUT)


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def rows(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def test_scores_equal_sacrebleus_command_line_with_two_references():
    write("second.en", OUTPUT.replace("nine", "ten").replace("fox", "dog"))
    command = [
        sys.executable,
        "-m",
        "sacrebleu",
        "t.en",
        "second.en",
        "-i",
        "out",
        "-m",
        "bleu",
        "chrf",
        "ter",
        "-w",
        "8",
    ]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    (row,) = rows("evaluate", "out", *TEST, "--reference", "second.en")
    for name, score in zip(["bleu", "chrf", "ter"], theirs, strict=True):
        assert row[name] == pytest.approx(score["score"], abs=1e-7)
        assert row["signatures"][name] == score["signature"]


@pytest.mark.parametrize("command", ["evaluate", "compare"])
def test_json_has_the_documented_keys(command):
    perfect, other = rows(command, "t.en", "out", "--test", "t.de,t.en")
    assert (perfect["name"], other["name"], other["test"], other["pair"]) == (
        "t.en",
        "out",
        "t.de,t.en",
        "de-en",
    )
    assert [perfect[key] for key in ("bleu", "chrf", "ter", "f1", "keyphrase_f1")] == [100, 100, 0, 1, 1]
    assert other["keyphrase_matches"] < other["keyphrase_total"] == perfect["keyphrase_matches"]
    assert ("p_value" in other) == (command == "compare")


@pytest.mark.parametrize(
    "text", ["\ufeff" + OUTPUT, OUTPUT.replace("\n", "\r\n"), OUTPUT[:-1], OUTPUT.replace(" ", "\u2028\xa0")]
)
def test_how_a_file_was_saved_changes_no_score(text):
    clean, odd = rows("evaluate", "out", write("odd", text), *TEST)
    assert odd | {"name": "out"} == clean


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (OUTPUT.replace(".", " ."), "looks tokenised"),
        (unicodedata.normalize("NFD", OUTPUT), "decomposed accents"),
        ("eins\nzwei\ndrei\n", "resembles the source"),
    ],
)
def test_faults_that_cost_points_are_warned_about(text, warning):
    assert warning in run("evaluate", write("odd", text), *TEST).stderr


def test_given_key_phrases_are_counted_and_absent_ones_reported():
    write("phrases", "\ufeffAnna Winter\r\n\r\nred fox \r\nopens .*? nine\r\nunicorn")
    result = run("evaluate", "out", *TEST, "--keyphrases", "phrases")
    assert "0.5000 (1/3)" in result.stdout
    assert "1 of the 4 key phrases" in result.stderr


def test_printed_key_phrases_are_those_that_evaluate_extracts():
    write("phrases", run("keyphrases", "t.en", "--lang", "EN").stdout)
    (given,), (extracted,) = (
        rows("evaluate", "out", *TEST, "--keyphrases", "phrases"),
        rows("evaluate", "out", *TEST),
    )
    assert given | {"signatures": None} == extracted | {"signatures": None}


def test_a_suite_is_scored_by_category():
    lines = run("suites", "challenge", "--target").stdout.splitlines()
    write("half", "\n".join(["x"] * 24 + lines[24:]))
    (row,) = rows("evaluate", "half", "--test", "challenge")
    assert [category["keyphrase_f1"] for category in row["categories"].values()] == [0, *[1] * 6]
    assert "separable verbs" in run("compare", "half", "--test", "challenge").stdout
    assert "Model-written" in run("suites").stdout


def test_several_test_sets_take_a_file_each():
    write("b/t.de", "eins\n")
    write("b/t.en", "One more sentence here.\n")
    arguments = ["compare", "mine=out,b/t.en", *TEST, "--test", "b/t"]
    first, second = rows(*arguments)
    assert (first["name"], second["name"], second["bleu"]) == ("mine", "mine", 100)
    assert first["test"] != second["test"]
    assert f"On {second['test']}, mine scores 100.00 BLEU" in run(*arguments).stdout


def test_names_stay_text_in_tables_and_spreadsheets():
    names = [write(name, OUTPUT) for name in ("=SUM(1)", "+1", "-1", "@a", "[bold]a,b")]
    assert all(name in run("compare", *TEST, "--", *names).stdout for name in names)
    table = list(csv.DictReader(io.StringIO(run("compare", *TEST, "--csv", "-", "--", *names).stdout)))
    assert [row["name"] for row in table] == ["'=SUM(1)", "'+1", "'-1", "'@a", "[bold]a,b"]
    assert not any(cell.startswith(tuple("=+-@")) for row in table for cell in row.values())


def test_the_pages_path_comes_last_and_keeps_out_of_json():
    arguments = [
        "compare",
        "t.en",
        "out",
        *TEST,
        "--html",
        "new/page.html",
        "--csv",
        "scores.csv",
        "--metrics",
        "ter",
    ]
    assert run(*arguments).stdout.endswith(f"Report: {Path('new/page.html').absolute()}\n")
    assert "p_value" in rows(*arguments)[1]
    assert Path("scores.csv").read_text(encoding="utf-8").startswith("name,test,")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "gone", *TEST], "gone is neither"),
        (["evaluate", ".", *TEST], "is not a system"),
        (["evaluate", "out", "--test", "t"], "Give --pair"),
        (["evaluate", "out", *TEST, "--metrics", "meteor"], "no metric 'meteor'"),
        (["evaluate", "out", *TEST, "--keyphrases", "t.de"], "No key phrase of t.de"),
        (["evaluate", "out", *TEST, "--reference", "empty"], "empty has 0 lines"),
        (["evaluate", "latin", *TEST], "line 1, is not UTF-8"),
        (["evaluate", "empty", "--test", "empty,empty", "--pair", "de-en"], "is empty"),
        (["compare", "out", *TEST, "--test", "challenge"], "1 output file for 2 test sets"),
        (["compare", "--html", "out", "t.en", *TEST], "would overwrite out"),
        (["compare", "out", *TEST, "--html", "-"], "a file of its own"),
        (["compare", "out", *TEST, "--html", "both", "--csv", "both"], "a file of its own"),
        (["keyphrases", "empty", "--lang", "en"], "no words"),
        (["keyphrases", "t.en", "--lang", "english"], "not a language code"),
        (["suites", "nothing"], "challenge, prussian"),
    ],
)
def test_a_mistake_is_one_line(arguments, message):
    write("empty", "")
    write("latin", OUTPUT.encode("cp1252"))
    result = run(*arguments)
    assert (result.exit_code > 0, result.stdout, result.stderr.count("\n")) == (True, "", 1)
    assert message in result.stderr


def test_one_sentence_earns_no_star():
    for name in ("t.de", "t.en", "out"):
        write(name, Path(name).read_bytes().splitlines()[0])
    table = run("compare", "t.en", "out", *TEST).stdout.partition("± is half")[0]
    assert "1 sentence\n" in table
    assert "*" not in table


def test_one_system_is_tested_against_nothing():
    printed = run("compare", "out", *TEST).stdout
    assert "BLEU" in printed.splitlines()[2]
    assert "against" not in printed
    assert "bootstrap" not in printed


def test_blank_references_are_warned_about():
    result = run("evaluate", "out", *TEST, "--reference", write("second", "One.\n\n \n"))
    assert "Reference 2 of t is blank for 2 of its sentences" in result.stderr
    assert "blank" not in run("evaluate", "out", *TEST).stderr


def test_names_that_look_alike_keep_their_own_scores():
    found = rows("evaluate", "a\x01=out", "a\x02=t.en", "a\xa0\udcff=out", *TEST, "--metrics", "bleu, chrf,")
    assert [row["name"] for row in found] == ["a\ufffd", "a\ufffd (2)", "a\xa0\ufffd"]
    assert [row["chrf"] == 100 for row in found] == [False, True, False]
