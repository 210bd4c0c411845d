import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import hybridmt
from hybridmt.align.links import parse_links
from hybridmt.core.manifest import read_manifest
from hybridmt.recipes import class_lm
from hybridmt.recipes.exported import prepare_for_moses
from hybridmt.recipes.smt_export import export_smt
from hybridmt.recipes.smt_import import import_smt
from hybridmt.recipes.smt_settings import BuildSettings
from hybridmt.runtime.errors import UserError
from hybridmt.smt.features.word_classes import UNLINKED, WordClasses
from hybridmt.text.ragged import Ragged
from tests.references import MOSES, needs_moses, sample_lines

BOTH = ["class_lm", "pair_lm"]
FIXTURE = Path(__file__).parents[1] / "fixtures" / "smt-classes-format-2"


@pytest.mark.parametrize(
    ("given", "models"),
    [
        ({}, BOTH),
        ({"pair_lm": False}, ["class_lm"]),
        ({"preset": "paper"}, []),
        ({"preset": "paper", "pair_lm": True}, ["pair_lm"]),
        ({"engine": "moses"}, []),
        ({"ngram_lm": False, "neural_lm": ["target"]}, []),
    ],
)
def test_which_models_a_build_has(given, models):
    assert BuildSettings(**given).class_models == models


def test_the_moses_engine_refuses_them():
    with pytest.raises(UserError, match="Only the native engine"):
        BuildSettings(engine="moses", class_lm=True)


def test_a_token_names_the_classes_of_a_word_and_of_its_last_link():
    classes = WordClasses(
        np.array([0, 0, 0, 1, 2], dtype=np.int32), np.array([0, 0, 0, 2, 1], dtype=np.int32)
    )
    classes.source[UNLINKED] = 3
    source, target = Ragged.from_rows([[3, 4], [9, 3]]), Ragged.from_rows([[4, 3, 3], [9, 9]])
    tokens = classes.encode(target, source, parse_links(["0-0 1-0 0-2", "0-0 1-1"]))
    assert classes.vocabulary().decode(tokens.values) == ["s2t1", "s3t2", "s1t2", "UNK", "s1t0"]


def test_a_long_text_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr(class_lm, "_CLUSTERED_WORDS", 2560)
    sample = class_lm._sample(Ragged(np.arange(25_600), np.arange(25_601))).values
    assert len(sample) == 2560 and set(sample // 2560) == set(range(10))


def test_given_translations_are_scored_as_the_decoder_scores_them(sample_system):
    system, source = hybridmt.load(sample_system), "die Zwiebeln in der Pfanne"
    best = system.nbest([source], 1, tokenized=True)[0][0]
    scores = system.score_pairs([source.split()], [best.text.split()])
    assert best.features["unknown_words"] == [0] and list(scores) == ["lm", "class_lm"]
    assert scores["class_lm"] == pytest.approx(best.features["class_lm"], abs=1e-3)
    assert -math.inf < best.features["pair_lm"][0] < 0


def test_a_system_in_format_1_still_translates():
    assert hybridmt.load(FIXTURE).translate(["Der Hund sieht die Katze."]) == ["The dog sees the cat."]


@pytest.mark.parametrize("values", [[0, 0, -1], [0, 0, 1 << 30], [0]])
def test_classes_that_lead_out_of_the_model_are_refused(tmp_path, values):
    system = shutil.copytree(FIXTURE, tmp_path / "system")
    manifest = read_manifest(system)
    np.save(system / "pair_lm/classes/source.npy", np.array(values, dtype=np.int32))
    manifest.write(system)
    with pytest.raises(UserError, match="pair_lm do not fit"):
        hybridmt.load(system)


def test_factors_without_their_classes_are_refused_by_name(tmp_path):
    ini = export_smt(FIXTURE, tmp_path / "export")
    assert "|UNK|UNK " in next(prepare_for_moses(ini.parent, ["Der Hund www.a.de/x"]))
    (ini.parent / "system.json").unlink()
    with pytest.raises(UserError, match="output-factor=0,1,2 of phrase_table, factor=1 of class_lm"):
        import_smt(ini, "de-en", out=tmp_path / "back")


@needs_moses
def test_the_moses_engine_runs_an_export_with_forced_words(sample_system, tmp_path):
    ini = export_smt(sample_system, tmp_path / "export")
    import_smt(ini, "de-en", out=tmp_path / "back", engine="moses", moses=MOSES)
    lines = [sample_lines("dev", "de")[0], "Salz von www.a.de/salz"]
    ours, theirs = (hybridmt.load(each).nbest(lines, 1) for each in (sample_system, tmp_path / "back"))
    for (our,), (their,) in zip(ours, theirs, strict=True):
        assert their.text == our.text
        assert [their.features[name] for name in BOTH] == [
            pytest.approx(our.features[name], abs=1e-3) for name in BOTH
        ]
