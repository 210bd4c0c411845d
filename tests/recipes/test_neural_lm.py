import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hybridmt
from hybridmt.recipes.smt_build import build_smt
from hybridmt.recipes.smt_settings import BuildSettings
from tests.references import sample_lines, write_lines

FIXTURE = Path(__file__).parents[1] / "fixtures/smt-neural-format-1"


def build(folder, mono=(), **settings):
    for language in ("de", "en"):
        write_lines(folder / f"train.{language}", sample_lines("train", language)[::8])
        write_lines(folder / f"dev.{language}", sample_lines("dev", language)[:30])
    settings = BuildSettings(neural_lm_epochs=1, **settings)
    return build_smt(
        "de-en", folder / "train", folder / "dev", mono=mono, out=folder / "out", settings=settings
    )


def test_each_network_is_a_step_that_only_its_own_data_reruns(tmp_path):
    both = {"neural_lm": ["bilingual", "target"], "tune_iterations": 0}
    build(tmp_path, **both)
    mono = write_lines(tmp_path / "mono.en", ["The zebra eats the soup."] * 2)
    cached = {step.name: step.cached for step in build(tmp_path, [mono], **both).steps}
    assert [cached[name] for name in ("target_lm", "bilingual_lm", "bilingual_jumps")] == [False, True, True]


def test_a_bilingual_model_allows_longer_jumps_unless_a_limit_is_given(tmp_path):
    for search, limit in ({}, 10), ({"distortion_limit": 6}, 6):
        report = build(tmp_path, neural_lm=["bilingual", "target"], tune_iterations=0, search=search)
        assert hybridmt.load(report.folder).settings.distortion_limit == limit


def test_a_neural_model_takes_the_n_gram_models_place_and_is_tuned(tmp_path):
    report = build(tmp_path, neural_lm=["target"], ngram_lm=False, tune_iterations=3)
    system = hybridmt.load(report.folder)
    assert "lm" not in system.manifest.components
    assert 0 < system.manifest.weights["target_lm"][0] < 0.5
    words = ["the", "soup", "is", "hot", "."]
    good, bad = system.score_pairs([[], []], [words, words[::-1]])["target_lm"]
    assert good > bad


def test_a_system_in_format_1_translates_without_torch():
    code = (
        "import sys, hybridmt\n"
        "print(hybridmt.load(sys.argv[1]).translate(['Die Suppe ist kalt.']), 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, FIXTURE], capture_output=True, text=True, check=True)
    assert done.stdout == "['The soup is cold.'] False\n"


def test_a_network_whose_rows_lead_out_of_its_tables_is_refused(tmp_path):
    path = shutil.copytree(FIXTURE, tmp_path / "system") / "bilingual_lm/target.rows.npy"
    np.save(path, np.load(path) + np.uint16(1))
    with pytest.raises(hybridmt.UserError, match="bilingual_lm do not fit"):
        hybridmt.load(tmp_path / "system")


def test_a_model_outside_the_folder_is_not_read(tmp_path):
    path = shutil.copytree(FIXTURE, tmp_path / "system") / "system.json"
    shutil.copytree(FIXTURE / "target_lm", tmp_path / "other")
    manifest = json.loads(path.read_text(encoding="utf-8"))
    for part in ("components", "weights"):
        manifest[part]["../other"] = manifest[part].pop("target_lm")
    path.write_text(json.dumps(manifest), encoding="utf-8")
    with pytest.raises(hybridmt.UserError, match="outside"):
        hybridmt.load(tmp_path / "system")
