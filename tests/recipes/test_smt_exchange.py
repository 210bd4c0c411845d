import json
import math
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

import hybridmt
from hybridmt.cli.main import main
from hybridmt.moses.storage import FEATURE
from hybridmt.recipes.exported import prepare_for_moses, restore_from_moses
from hybridmt.recipes.smt_export import export_smt
from hybridmt.recipes.smt_import import import_smt
from hybridmt.recipes.smt_import_text import TextOptions
from hybridmt.runtime.errors import UserError
from tests.moses_models import ARPA, FILES, INI, OLD_INI, PHRASES, write_model
from tests.references import MOSES, needs_moses, sample_lines, write_lines

SOURCE, TRANSLATION = "Das Berlin-Haus ist „klein“.", 'The Berlin-house\'s "small".'
FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = pytest.mark.usefixtures("no_engine")


def imported(folder, changes=(), **options):
    import_smt(write_model(folder / "model", changes), "de-en", out=folder / "system", **options)
    return hybridmt.load(folder / "system")


def command(*arguments, text=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), input=text)
    assert result.exit_code == 0, result.output
    return result.stdout


def moses_best(ini, lines, cwd):
    """The tokens and the score of each line's 1-best."""
    arguments = [MOSES / "bin/moses", "-f", ini, "-v", "0", "-mbr", "false", "-n-best-list", "-", "1"]
    text = "".join(line + "\n" for line in lines)
    run = subprocess.run(arguments, input=text, capture_output=True, encoding="utf-8", check=True, cwd=cwd)
    entries = [line.split("|||") for line in run.stdout.splitlines()]
    return [entry[1].strip() for entry in entries], [float(entry[-1]) for entry in entries]


def test_an_imported_model_translates_raw_text(tmp_path):
    ini, out = write_model(tmp_path), tmp_path / "system"
    printed = command(
        "smt", "import", ini, "--pair", "de-en", "--truecaser", tmp_path / "case.de", "--out", out
    )
    assert "Moses' tokeniser with -a, escaped, source truecased" in printed
    assert command("translate", out, text=f"{SOURCE}\n\n") == f"{TRANSLATION}\n\n"
    assert str(tmp_path) not in (out / "system.json").read_text(encoding="utf-8")


def test_the_released_form_of_an_imported_system_still_opens():
    assert hybridmt.load(FIXTURES / "imported-format-1").translate([SOURCE]) == [TRANSLATION]


def test_the_score_is_the_weighted_sum(tmp_path):
    best = imported(tmp_path).nbest(["das Haus ist"], 1, tokenized=True)[0][0]
    table = sum(
        w * math.log(p * 0.9) for w, p in zip([0.21, 0.22, 0.23, 0.24], [0.7, 0.4, 0.8, 0.4], strict=True)
    )
    lm = 0.5 * math.log(10) * (-0.25 - 0.5 - 0.5 - 0.125 - 1)
    assert best.text == "the house &apos;s"
    assert best.score == pytest.approx(table + lm + 0.1 * math.log(0.8) + 0.4 * math.log(0.6) + 3 + 2 * 0.15)


VARIANTS = {
    "stock": {},
    "old": {"moses.ini": OLD_INI},
    "two models": {
        "moses.ini": INI.replace("order=2", "order=2\nKENLM name=LM1 path=more") + "LM1= 0.3\n",
        "more": ARPA.replace("small", "that"),
    },
    "no reordering": {"moses.ini": re.sub("LexicalReordering.*\n", "", INI)},
    "five scores": {
        "moses.ini": INI.replace("num-features=4", "num-features=5").replace("0.24", "0.24 -0.3"),
        "phrases": PHRASES.replace(" ||| 0-0", " 2.718 ||| 0-0"),
    },
    "short phrases": {"moses.ini": INI + "[max-phrase-length]\n1\n"},
    "one option": {"moses.ini": INI.replace("path=phrases", "path=phrases table-limit=1")},
    "twins": {"phrases": PHRASES + "ist ||| 's ||| 1 1 1 1 ||| 0-0 ||| 1 1 1\n"},
}
TOKENS = ["das Haus ist &quot; klein &quot; .", "Haus das neu", "ist das Berlin @-@ Haus"]


@needs_moses
@pytest.mark.parametrize("variant", VARIANTS)
def test_scores_are_those_of_moses_before_and_after_export(tmp_path, variant):
    system = imported(tmp_path, VARIANTS[variant])
    ours = [candidates[0].score for candidates in system.nbest(TOKENS, 1, tokenized=True)]
    assert ours == pytest.approx(moses_best("moses.ini", TOKENS, tmp_path / "model")[1], abs=1e-3)
    ini = export_smt(system.folder, tmp_path / "export")
    assert ours == pytest.approx(moses_best(ini, TOKENS, tmp_path)[1], abs=1e-3)


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_imported_model_survives_export_and_import(tmp_path, variant):
    system = imported(tmp_path, VARIANTS[variant])
    import_smt(export_smt(system.folder, tmp_path / "export"), "de-en", out=tmp_path / "back")
    before, after = (each.nbest([SOURCE], 1)[0][0] for each in (system, hybridmt.load(tmp_path / "back")))
    assert (after.text, after.score) == (before.text, pytest.approx(before.score, abs=1e-4))


def test_text_conventions_are_found_out_and_can_be_stated(tmp_path):
    plain = {
        name: FILES[name].replace("&apos;", "'").replace("&quot;", "„") for name in ("phrases", "lm.arpa")
    }
    plain["phrases"] = plain["phrases"].replace("@-@", "-")
    found = imported(tmp_path, plain).manifest.text
    assert not (found["escaped"] or found["split_hyphens"] or found["normalize_punctuation"])
    stated = imported(tmp_path, text=TextOptions(tokenizer="none", casing="unchanged"))
    assert stated.translate(["das Haus ist klein ."]) == ["the house 's small ."]
    natural = {"lm.arpa": ARPA.replace("the", "The"), "phrases": PHRASES.replace("the", "The")}
    assert imported(tmp_path, natural).manifest.text["source_casing"] == "unchanged"


def test_a_lowercased_model_gets_small_letters_and_gives_capitals(tmp_path):
    lowered = {name: FILES[name].lower() for name in ("phrases", "reordering")}
    assert imported(tmp_path, lowered).translate(["Das HAUS ist Meier."]) == ["The house's Meier."]
    options = TextOptions(target_truecaser=write_lines(tmp_path / "case.en", ["Berlin (3/3)", "house (2/2)"]))
    assert imported(tmp_path, lowered, text=options).translate([SOURCE]) == [TRANSLATION]


def test_tags_and_addresses_survive_moses_tokeniser(tmp_path):
    (line,) = imported(tmp_path).translate(["Das Haus ist %s https://a.de/x?y=1&z klein."])
    assert line == "The house's %s https://a.de/x?y=1&z small."


@pytest.mark.parametrize("start", [b"mmap lm http://kheafield.com/code", b"blmt 3 10", b"\0\1\2"])
def test_a_binary_language_model_is_refused_before_the_tables_are_read(tmp_path, start):
    changes = {"lm.arpa": start, "phrases": "damaged"}
    with pytest.raises(UserError, match=r"binary.*needs LM0 as ARPA.*--lm FILE\.arpa"):
        imported(tmp_path, changes)
    assert not (tmp_path / "system").exists()
    (tmp_path / "given").write_bytes(ARPA.encode())
    assert imported(tmp_path, {"lm.arpa": start}, lm=tmp_path / "given").translate([SOURCE]) == [TRANSLATION]


def test_the_other_languages_truecaser_is_refused(tmp_path):
    english = write_lines(tmp_path / "case.en", ["the (1/1)", "house (1/1)", "small (1/1)"])
    with pytest.raises(UserError, match="Give --truecaser the model for de"):
        imported(tmp_path, text=TextOptions(truecaser=english))


def test_an_imported_system_is_evaluated_compared_and_combined(tmp_path):
    first, second = (imported(tmp_path / name, VARIANTS[name]).folder for name in ("stock", "no reordering"))
    write_lines(tmp_path / "test.de", [SOURCE, "Das Haus ist klein."] * 10)
    write_lines(tmp_path / "test.en", [TRANSLATION, "The house's small."] * 10)
    command("combine", first, second, "--dev", tmp_path / "test", "--out", tmp_path / "both")
    for name in ("evaluate", "compare"):
        scores = json.loads(command(name, first, tmp_path / "both", "--test", tmp_path / "test", "--json"))
        assert [entry["bleu"] for entry in scores] == pytest.approx([100, 100])


def test_a_built_system_survives_export_a_move_and_import(sample_system, tmp_path):
    export_smt(sample_system, tmp_path / "export")
    moved = (tmp_path / "export").rename(tmp_path / "moved")
    import_smt(moved / "moses.ini", "de-en", out=tmp_path / "back")
    lines = [*sample_lines("test", "de")[:60], "„Salz“ & [Pfeffer] | 1/2 TL <s> geht's"]
    assert hybridmt.load(tmp_path / "back").translate(lines) == hybridmt.load(sample_system).translate(lines)
    with pytest.raises(UserError, match="is a de-en model"):
        import_smt(moved / "moses.ini", "en-de", out=tmp_path / "back")


@needs_moses
def test_stock_moses_runs_an_export_from_anywhere(sample_system, tmp_path):
    exported = export_smt(sample_system, tmp_path / "export")
    lines = [*sample_lines("dev", "de")[:15], "„Salz“ & [Pfeffer] | www.a.de/salz"]
    tokens, scores = moses_best(exported, prepare_for_moses(exported.parent, lines), tmp_path)
    ours = [candidates[0] for candidates in hybridmt.load(sample_system).nbest(lines, 1)]
    restored = list(restore_from_moses(exported.parent, tokens, lines))
    theirs = zip(restored, (pytest.approx(score, abs=1e-3) for score in scores), strict=True)
    same = [(our.text, our.score) == their for our, their in zip(ours, theirs, strict=True)]
    assert sum(same) >= 13  # either search may miss the best translation, or its best phrases
    assert "www.a.de/salz" in restored[-1] and "|" in restored[-1]


@needs_moses
def test_an_export_with_a_space_in_its_path_runs_inside_its_folder(tmp_path, caplog):
    ini = export_smt(imported(tmp_path).folder, tmp_path / "my $(model)")
    assert "Run Moses inside that folder" in caplog.text
    assert moses_best("moses.ini", ["das Haus"], ini.parent)[0] == ["the house"]


def test_the_commands_around_moses(tmp_path):
    command("smt", "export", imported(tmp_path).folder, "--out", tmp_path / "export")
    prepared = command("smt", "prepare", tmp_path / "export", text=f"{SOURCE}\n\n")
    assert prepared == "das Berlin @-@ Haus ist &quot; klein &quot; .\n\n"
    assert command("smt", "restore", tmp_path / "export", text="the house &apos;s . \n") == "The house's.\n"


@needs_moses
def test_the_moses_engine_takes_a_model_as_it_is_and_gives_it_back(tmp_path, monkeypatch):
    monkeypatch.setenv("HYBRIDMT_MOSES", str(MOSES))
    ini = write_model(tmp_path, {"moses.ini": INI.replace("lm.arpa", "lm.bin") + "[drop-unknown]\n1\n"})
    subprocess.run([MOSES / "bin/build_binary", "lm.arpa", "lm.bin"], check=True, cwd=tmp_path)
    lines = [SOURCE, "Das Haus ist sehr klein."]
    for name in ("first", "second"):
        import_smt(ini, "de-en", out=tmp_path / name, engine="moses")
        assert hybridmt.load(tmp_path / name).translate(lines) == [TRANSLATION, "The house's small."]
        ini = export_smt(tmp_path / name, tmp_path / f"{name}-export")
    assert moses_best(ini, ["das Haus neu"], tmp_path)[0] == ["the house"]


def test_an_import_for_a_moses_that_is_not_there_says_what_to_do(tmp_path, caplog):
    ini = write_model(tmp_path / "model")
    with pytest.raises(UserError, match="No container engine answers"):
        import_smt(ini, "de-en", out=tmp_path / "system", engine="moses", moses_image="named")
    assert import_smt(ini, "de-en", out=tmp_path / "system", engine="moses").kind == "moses"
    assert "will not translate here yet. No container engine answers" in caplog.text


def test_an_export_with_a_bilingual_model_gets_no_tags_since_they_crash_it(tmp_path):
    system = shutil.copytree(FIXTURES / "moses-format-1", tmp_path / "system")

    def prepared():
        return next(prepare_for_moses(export_smt(system, tmp_path / "export").parent, ["Haus www.a.de/x"]))

    assert "<x translation=" in prepared()
    manifest = json.loads((system / "system.json").read_text(encoding="utf-8"))
    files = dict.fromkeys(["path", "source_vocab", "target_vocab"], "model")
    manifest["components"]["lm"] = {"kind": FEATURE, "settings": {"type": "BilingualNPLM", "files": files}}
    (system / "system.json").write_text(json.dumps(manifest), encoding="utf-8")
    assert prepared() == "Haus www.a.de/x"


def test_what_moses_cannot_run_is_refused_by_name(tmp_path):
    with pytest.raises(UserError, match="kind 'nmt'"):
        export_smt(FIXTURES / "nmt-format-1", tmp_path / "export")
    system = shutil.copytree(FIXTURES / "smt-format-1", tmp_path / "system")
    manifest = json.loads((system / "system.json").read_text(encoding="utf-8"))
    manifest["components"]["target_lm"] = {"kind": "neural_lm"}
    (system / "system.json").write_text(json.dumps(manifest), encoding="utf-8")
    with pytest.raises(UserError, match=r"target_lm \(neural_lm\)"):
        export_smt(system, tmp_path / "export")


def test_neither_command_replaces_its_input_or_a_users_files(tmp_path):
    system = imported(tmp_path).folder
    with pytest.raises(UserError, match="holds a system"):
        export_smt(system, system)
    with pytest.raises(UserError, match="did not make"):
        export_smt(system, tmp_path / "model")
    export_smt(system, tmp_path / "export")
    ini = export_smt(system, tmp_path / "export")
    with pytest.raises(UserError, match="would be replaced"):
        import_smt(ini, "de-en", out=ini.parent)
    assert ini.is_file()
