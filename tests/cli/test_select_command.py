import gzip
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from hybridmt.cli.main import main
from hybridmt.data import sample_folder
from hybridmt.recipes.coverage import report_coverage
from tests.references import sample_lines, write_lines

COMMAND = "select --pair de-en --train train --out out"
AUDITED = """
import sys
from hybridmt.cli.main import main
sys.addaudithook(lambda event, arguments: print("opened", arguments[0]) if event == "open" else None)
main()
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    shutil.copytree(sample_folder(), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def select(options):
    result = CliRunner().invoke(main, f"{COMMAND} {options}")
    assert result.exit_code == 0, result.output
    return result


def read(path):
    return path.read_bytes().decode().split("\n")[:-1]


def numbers(path):
    return [int(line.split("\t")[0]) - 1 for line in read(path)]


def test_pairs_are_written_as_they_stood_with_their_line_numbers(tmp_path):
    odd = {language: ["", f"Der  {language}\u2028Teig\tist\xa0<b>weich</b>. "] for language in ("de", "en")}
    for language, lines in odd.items():
        (tmp_path / f"odd.{language}.gz").write_bytes(gzip.compress("\r\n".join(lines).encode("utf-8-sig")))
    result = select("--train odd --test test --sentences 9999 --shards 3")
    assert "all 2616 pairs are kept" in result.stderr and "blank line: 1" in result.stdout
    for language, lines in odd.items():
        pool = sample_lines("train", language) + lines
        assert read(tmp_path / f"out.{language}") == [pool[at] for at in numbers(tmp_path / "out.scores")]


@pytest.mark.parametrize("test", ["test", "test.de,test.en", "."])
def test_the_reference_is_never_opened(tmp_path, test):
    (tmp_path / "suite.toml").write_text('[text]\nde = "test.de"\nen = "test.en"\n', encoding="utf-8")
    options = f"--test {test} --sentences 50 --mono train.en --lm-sentences 9 --tune-on dev --trials 2"
    command = [sys.executable, "-c", AUDITED, *f"{COMMAND} {options}".split()]
    opened = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "test.de\n" in opened and "dev.en\n" in opened and "test.en" not in opened


def test_the_reference_need_not_exist(tmp_path):
    select("--test test --words 500")
    expected = read(tmp_path / "out.scores")
    (tmp_path / "test.en").unlink()
    shutil.copy("test.de", "new, text.txt")
    for test in ("test", "test.de", "test.de,test.en", "'new, text.txt'", "sample:test"):
        select(f"--test {test} --words 500")
        assert read(tmp_path / "out.scores") == expected


def test_pairs_that_share_no_word_come_last(tmp_path):
    write_lines(tmp_path / "few.de", ["Zwei Katzen", "Ein Hund"])
    write_lines(tmp_path / "few.en", ["Two cats", "A dog"])
    write_lines(tmp_path / "text", ["Hund"])
    result = CliRunner().invoke(main, "select --pair de-en --train few --test text --sentences 2 --out new/o")
    assert result.exit_code == 0, result.output
    assert read(tmp_path / "new/o.en") == ["A dog", "Two cats"]
    assert read(tmp_path / "new/o.scores")[1] == "1\t-inf"


def test_it_covers_more_than_chance_does(tmp_path):
    select("--test test --words 3000")
    select("--test test --words 3000 --random --out control")
    ours, control = report_coverage("de-en", ["out", "control"], "test")
    assert 3000 <= control.source.words < 3040 and 3000 <= ours.source.words < 3040
    assert ours.tcov[1] > control.tcov[1] + 0.05


def test_lm_text_follows_the_selected_targets(tmp_path):
    mono = ["Quarterly earnings disappointed shareholders"] * 50 + sample_lines("dev", "en")
    write_lines(tmp_path / "mono.txt", mono)
    select("--test test --sentences 200 --mono mono.txt --lm-sentences 100")
    chosen = numbers(tmp_path / "out.lm.scores")
    assert len(chosen) == 100 and min(chosen) >= 50
    assert read(tmp_path / "out.lm.en") == [mono[at] for at in chosen]


def test_the_search_improves_dev_coverage_and_prints_options_that_repeat_it():
    result = select("--test test --words 2000 --tune-on dev --trials 20 -s 2 -t 0")
    before, after = map(float, result.stderr.split(" from ")[-1].strip(".\n").split(" to "))
    assert after > before
    select(f"--test dev --words 2000 {result.stdout.split('Parameters: ')[1]}")
    assert report_coverage("de-en", "out", "dev")[0].tcov[1] == pytest.approx(after, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--words 9", "either --sentences or --words"),
        ("--out train", "place of the input train.de"),
        ("--out ./test", "place of the input test.de"),
        ("--train packed --out packed", "place of the input packed.de.gz"),
        ("--out folder/", "not a prefix"),
        ("--train train.de,dev.en", "has 2615 lines but dev.en has 150"),
        ("--test test.en", "named as en text"),
        ("--test blank", "no source text"),
        ("--test nowhere", "nowhere.de"),
        ("--tune-on sample:test", "must not be the test set"),
        ("--tune-on untranslated,blank", "nothing to cover"),
        ("--mono train.en", "--lm-sentences"),
        ("--mono blank --lm-sentences 3", "no lines of LM text"),
        ("--decay 2", "--decay is 2.0"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(tmp_path, options, message):
    write_lines(tmp_path / "blank", [" "])
    write_lines(tmp_path / "untranslated", ["Ein Satz ohne Übersetzung."])
    for language in ("de", "en"):
        (tmp_path / f"packed.{language}.gz").write_bytes(gzip.compress(b"a\n"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = CliRunner().invoke(main, f"-q {COMMAND} --test test --sentences 5 {options}")
    assert result.exit_code != 0 and message in result.stderr and result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
