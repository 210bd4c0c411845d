import gzip
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from hybridmt.cli.main import main
from hybridmt.corpora.corpus import open_corpus
from hybridmt.text.languages import Pair

COMMAND = ["filter", "--pair", "de-en", "--clean", "sample:train", "--noisy", "noisy", "--threads", "1"]


@pytest.fixture(autouse=True)
def noisy(tmp_path, monkeypatch):
    """Forty good pairs with odd spacing, then twenty unrelated ones, a copy and a blank."""
    monkeypatch.chdir(tmp_path)
    source, target = open_corpus("sample:test", Pair("de", "en")).read()
    sides = {
        "de": [f" {line}\t\u2028" for line in source[:40]] + source[40:61] + [""],
        "en": [*target[:40], *target[80:100], source[60], "Hello."],
    }
    (tmp_path / "noisy.de").write_bytes("".join(line + "\n" for line in sides["de"]).encode())
    (tmp_path / "noisy.en.gz").write_bytes(gzip.compress("\n".join(sides["en"]).encode()))
    return sides


def run(*options):
    return CliRunner().invoke(main, [*COMMAND, "--method", "alignment", *options])


def lines(path):
    return path.read_bytes().decode().split("\n")[:-1]


def test_the_best_pairs_are_written_as_they_stood(noisy, tmp_path):
    result = run("--keep", "0.5", "--scores", "scores", "--out", "new/kept")
    values = np.loadtxt("scores")
    rows = np.sort(np.argsort(-values)[:31])
    assert len(values) == 62 and np.isfinite(values).all() and rows.max() < 40
    for language, side in noisy.items():
        assert lines(tmp_path / f"new/kept.{language}") == [side[row] for row in rows]
    assert "1  dropped: one side copies the other (line 61)" in result.stdout
    assert "31  kept" in result.stdout

    result = run("--words", "100", "--scores", "-", "--out", "few")
    assert result.stdout.splitlines() == lines(tmp_path / "scores")
    assert 80 < len(" ".join(lines(tmp_path / "few.en")).split()) <= 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "noisy"], "place of the input"),
        (["--out", "kept", "--scores", "noisy.en"], "place of the input"),
        (["--out", "kept", "--scores", "kept.en"], "named for two outputs"),
        (["--out", "kept/"], "not a prefix"),
        (["--out", "kept", "--keep", "50"], "not a share"),
        (["--out", "kept", "--keep", "nan"], "not a share"),
        (["--out", "kept", "--keep", "0.5", "--words", "9"], "Give one of them"),
        (["--out", "kept", "--minutes", "0"], "positive"),
    ],
)
def test_mistakes_are_refused_and_nothing_is_written(options, message, tmp_path):
    result = run(*options)
    assert result.exit_code == 1 and message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["noisy.de", "noisy.en.gz"]


def test_alignment_needs_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "hybridmt", *COMMAND, "--method", "alignment"]
    imports = subprocess.run([*command, "--out", "kept"], check=True, capture_output=True).stderr.split()
    assert b"numba" in imports and b"torch" not in imports


def test_cross_entropy_runs_on_a_tiny_budget(tmp_path):
    for language, side in zip(("de", "en"), open_corpus("sample:dev", Pair("de", "en")).read(), strict=True):
        (tmp_path / f"dev.{language}").write_text("\n".join(side[:30]), encoding="utf-8")
    options = ["--dev", "dev", "--minutes", "0.02", "--scores", "scores", "--out", "kept"]
    assert CliRunner().invoke(main, [*COMMAND, *options]).exit_code == 0
    values = np.loadtxt("scores")
    assert (values[:40, None] > values[40:]).mean() > 0.9
