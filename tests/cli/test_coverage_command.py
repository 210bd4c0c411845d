import json
import shutil

import pytest
from click.testing import CliRunner

from hybridmt.cli.main import main
from hybridmt.data import sample_folder
from hybridmt.selection import spans
from tests.references import sample_lines, sample_tokens, write_lines


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    shutil.copytree(sample_folder(), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "half.txt", sample_lines("test", "en")[:75] + ["no"] * 75)


def coverage(options):
    result = CliRunner().invoke(main, f"coverage --pair de-en --train train {options}")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in options else result.stdout


def shares(language, *parts):
    def ngrams(lines, n):
        return {" ".join(line[at : at + n]).lower() for line in lines for at in range(len(line) - n + 1)}

    test, data = (
        sample_tokens("test", language),
        [line for part in parts for line in sample_tokens(part, language)],
    )
    return pytest.approx([len(ngrams(test, n) & ngrams(data, n)) / len(ngrams(test, n)) for n in range(1, 6)])


def test_sizes_and_shares_are_those_of_plain_sets(monkeypatch):
    monkeypatch.setattr(spans, "SPAN_LINES", 1000)
    [row] = coverage("--test test --mono dev.en --json")
    assert (row["sentences"], row["target_words"]) == (2615, sum(map(len, sample_tokens("train", "en"))))
    assert row["scov"] == shares("de", "train")
    assert row["tcov"] == shares("en", "train")
    assert row["lm_tcov"] == shares("en", "train", "dev")
    assert f"{row['lm_tcov'][4]:.4f}" in coverage("--test test --mono dev.en")


def test_without_a_reference_there_is_scov():
    [row] = coverage("--test test.de --json")
    assert row["scov"] == shares("de", "train") and row["tcov"] is None
    assert "scov" in coverage("--test test.de")


def test_systems_above_the_bound_are_flagged_in_json_and_in_the_plot(tmp_path):
    [row] = coverage(r"--test test --system '$\x$=test.en' --system half.txt --plot bounds.svg --json")
    assert [(each["name"], each["above_bound"]) for each in row["systems"]] == [
        (r"$\x$", True),
        ("half.txt", False),
    ]
    assert row["distance"] == pytest.approx(row["bound"] - 100)
    assert r"100.0 $\x$ (above)" in (tmp_path / "bounds.svg").read_text(encoding="utf-8")


def test_pairs_are_ordered_by_the_distance_from_the_best_system_to_the_bound():
    text = coverage("--pair en-de --test test --system de-en:half.txt --system en-de:test.de")
    assert text.count("above the bound") == 1 and "Difficulty by distance" in text
    assert [line.split()[0] for line in text.splitlines()[-2:]] == ["en-de", "de-en"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--test test.de --bounds", "no reference"),
        ("--test test --plot train.de", "End it with .png"),
        ("--test test --test dev --test train --train dev", "do not match up"),
        ("--test test --pair en-de --system half.txt", "de-en:half.txt"),
        ("--test test --system train.en", "2615 lines"),
    ],
)
def test_a_mistake_is_one_line(options, message):
    result = CliRunner().invoke(main, f"coverage --pair de-en --train train {options}")
    assert result.exit_code != 0 and message in result.stderr and result.stderr.count("\n") == 1


def test_lengths_that_the_test_set_lacks_are_not_called_covered(tmp_path):
    write_lines(tmp_path / "terms.de", ["Quastenflosser Xylophon"])
    write_lines(tmp_path / "terms.en", ["coelacanth"])
    [row] = coverage("--test terms --mono dev.en --bounds --json")
    assert row["scov"] == [0, 0, None, None, None]
    assert row["tcov"] == row["lm_tcov"] == [0, None, None, None, None]
    assert "1.000" not in coverage("--test terms --mono dev.en")
