import json
import os
import shutil
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from hybridmt.cli.main import main
from hybridmt.moses.runner import PACKAGES
from hybridmt.recipes import doctor, doctor_moses
from hybridmt.recipes.doctor import examine

pytestmark = pytest.mark.usefixtures("no_engine")


def faults(findings):
    assert all(finding.remedy for finding in findings if finding.is_fault)
    return {finding.subject: finding.text for finding in findings if finding.is_fault}


def test_what_is_optional_and_absent_is_no_fault(monkeypatch):
    monkeypatch.setattr(doctor, "find_spec", lambda name: None)
    result = CliRunner().invoke(main, ["doctor", "--json"])
    states = {finding["subject"]: finding["state"] for finding in json.loads(result.stdout)}
    assert result.exit_code == 0 and states["Containers"] == states["Extra serve"] == "absent"
    assert states["Cores"] == states["Memory"] == states["Step cache"] == "ok" and "GPU" in states


def test_an_image_that_is_asked_for_needs_an_engine():
    result = CliRunner().invoke(main, ["doctor", "--moses-image", "mine"])
    assert result.exit_code == 1 and "Start Docker" in result.stdout and "1 fault." in result.stdout


def test_little_memory_a_full_disk_and_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HYBRIDMT_CACHE", str(tmp_path / "file/cache"))
    monkeypatch.setattr(doctor, "free_memory", lambda: 1 << 28)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1 << 20))
    found = faults(examine())
    assert found.keys() == {"Memory", "Step cache", "Kernel cache"}
    assert "Cannot write" in found["Step cache"] and "1 MiB" in found["Kernel cache"]


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in programs are shell scripts")
def test_each_program_of_an_installation_is_started(tmp_path, monkeypatch):
    monkeypatch.setattr(doctor_moses, "_PATIENCE_SECONDS", 1)
    scripts = dict.fromkeys(PACKAGES.keys() - {"mkcls", "trainNeuralNetwork"}, "echo usage; exit 1") | {
        "moses": "echo 'Available feature functions: KENLM'",
        "lmplz": "echo 'error while loading shared libraries: libboost.so' >&2; exit 127",
        "score": "kill -ILL $$",
        "symal": "read line",
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o644 if name == "extract" else 0o755)
    findings = examine(moses=tmp_path)
    assert faults(findings).keys() == {"mkcls", "lmplz", "score", "symal", "extract"}
    assert "libboost.so" in faults(findings)["lmplz"]
    by_subject = {finding.subject: finding for finding in findings}
    assert by_subject["trainNeuralNetwork"].state == "absent" and "nplm" in by_subject["moses"].text


@pytest.mark.skipif(not os.environ.get("MOSES"), reason="MOSES names no installation")
def test_no_real_program_is_taken_for_broken():
    found = faults(list(doctor_moses.examine_moses(os.environ["MOSES"], None)))
    assert all("is missing" in text for text in found.values()) and "moses" not in found
