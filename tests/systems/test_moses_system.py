import gc
import json
import math
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hybridmt
from hybridmt.core.manifest import read_manifest
from hybridmt.core.protocols import ForcedSpan, Source
from hybridmt.moses import engine as engine_module
from hybridmt.moses.container import connect, has_image
from hybridmt.moses.ini_writer import ini_text
from hybridmt.moses.installation import DEFAULT_IMAGE, choose_installation
from hybridmt.moses.local import LocalRunner
from hybridmt.moses.model import Feature, MosesModel
from hybridmt.moses.storage import load_model, save_model
from hybridmt.runtime.errors import UserError
from hybridmt.smt.decoder.settings import SearchSettings
from hybridmt.systems.glossaries import store_glossary
from tests.references import MOSES, needs_moses

FIXTURE = Path(__file__).parents[1] / "fixtures" / "moses-format-1"
pytestmark = pytest.mark.usefixtures("no_engine")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "a b #$(c)")


@pytest.fixture
def started(monkeypatch):
    """The processes that have been started, which are real."""
    monkeypatch.setenv("HYBRIDMT_MOSES", str(MOSES))
    processes, start = [], LocalRunner.start
    monkeypatch.setattr(LocalRunner, "start", lambda *job: processes.append(start(*job)) or processes[-1])
    return processes


def edit(folder, change):
    manifest = json.loads((folder / "system.json").read_text(encoding="utf-8"))
    change(manifest)
    (folder / "system.json").write_text(json.dumps(manifest), encoding="utf-8")


def settings_of(component, **changes):
    return lambda manifest: manifest["components"][component]["settings"].update(changes)


@needs_moses
def test_one_decoder_answers_every_call_and_ends_with_the_system(folder, started):
    system = hybridmt.load(folder, threads=2)
    assert system.translate(["Das Haus ist klein.", ""]) == ["The house is small.", ""]
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(system.translate, [[f"Das Haus ist {number}"] for number in range(9)]))
    assert answers == [[f"The house is {number}"] for number in range(9)]
    candidates = system.nbest(["Das Haus ist klein."], 5)[0]
    assert len({candidate.text for candidate in candidates}) == 5 and len(started) == 1
    assert candidates[0].features["phrase_table"] == pytest.approx(
        [math.log(0.7 * 0.8 * 0.9 * 0.6)] * 4, 1e-4
    )
    assert candidates[0].features["lm"] == pytest.approx([6 * -0.3 * math.log(10)], 1e-4)
    for _, features, score in candidates:
        weighted = system.layout.flatten(features) @ system.layout.flatten(system.manifest.weights)
        assert score == pytest.approx(weighted, abs=1e-3)
    del system
    gc.collect()
    assert started[0].wait() == 137


def test_the_decoder_runs_in_a_container_until_it_is_closed(folder, engine_address, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine_address)
    client = connect()
    if not has_image(client, DEFAULT_IMAGE):
        pytest.skip(f"there is no image {DEFAULT_IMAGE}")
    system = hybridmt.load(folder)
    assert system.translate(["Das Haus ist klein."]) == ["The house is small."]
    container = {"name": system.engine._decoder._process._name}
    assert system.translate(["Das Haus."] * 3000) == ["The house."] * 3000
    assert client.api.containers(filters=container)
    system.close()
    assert not client.api.containers(all=True, filters=container)


@needs_moses
def test_markup_stays_text_and_forced_spans_are_honoured(folder, started):
    system = hybridmt.load(folder)
    pieces = ["|", "|||", "||", "[", "]", "<s>", "</x>", "<seg", "&amp;", "&span0;", '"', "'", "\\", "é", "#"]
    tokens = st.lists(st.sampled_from(pieces), max_size=25)

    @given(tokens, tokens.filter(bool), tokens)
    def check(before, inside, target):
        span = ForcedSpan(len(before), len(before) + len(inside), tuple(target))
        lists = system.search([Source([*before, *inside, "Haus"], [span])], 1)
        assert lists.tokens(0) == [*before, *target, "house"]

    check()
    long_span = Source(["Haus"] * 30, [ForcedSpan(0, 30, ("x",))])
    assert system.search([long_span], 1).tokens(0) == ["x"]
    assert system.translate(["<b>Das Haus</b> ist %s."]) == ["<b>The house</b> is %s."]


@needs_moses
def test_a_dead_decoder_is_an_error_and_the_next_call_starts_another(folder, started):
    system = hybridmt.load(folder)
    system.translate(["Haus"])
    started[0]._process.kill()
    with pytest.raises(UserError, match="lack of memory"):
        system.translate(["Haus"])
    assert system.translate(["Haus"]) == ["House"]
    system.close()
    (folder / "lm/model").write_bytes(b"x" * (folder / "lm/model").stat().st_size)
    with pytest.raises(UserError, match=r"^moses failed with exit code 1, .*decoder\.log$"):
        system.translate(["Haus"])


@needs_moses
def test_large_tables_are_filtered_for_a_large_batch_with_the_same_result(folder, started, monkeypatch):
    lines = ["Das Haus ist klein.", "klein"] * 50
    whole = hybridmt.load(folder).nbest(lines, 3)
    monkeypatch.setattr(engine_module, "_LARGE_TABLE_BYTES", 1)
    system = hybridmt.load(folder)
    assert system.nbest(lines, 3) == whole
    assert started[-1].wait() == 137
    assert system.translate(["Unbekannt"]) == ["Unbekannt"]  # a file's last line must not load them whole
    assert system.engine._decoder is None
    for _ in range(10):  # but a stream of single lines comes to keep one decoder
        assert system.nbest(lines[:1], 3) == whole[:1]
    assert len(started) < 10


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (settings_of("lm", files={"path": "../../elsewhere"}), "leads to files elsewhere"),
        (settings_of("lm", files={"path": "/elsewhere"}), "leads to files elsewhere"),
        (settings_of("lm", arguments={"path": "elsewhere"}), "path=elsewhere"),
        (settings_of("lm", arguments={"order": "2\n[server]"}), "order=2"),
        (settings_of("lm", type="PhraseDictionaryTransliteration"), "PhraseDictionaryTransliteration"),
        (settings_of("moses_decoder", options={"output-unknowns": ["file"]}), "output-unknowns"),
        (settings_of("moses_decoder", options={"stack": ["1\n[server]"]}), "stack"),
        (settings_of("moses_decoder", program="other"), "damaged"),
        (lambda manifest: manifest["components"].update({"..": manifest["components"]["lm"]}), "'..'"),
    ],
)
def test_a_system_cannot_steer_the_decoder(folder, change, named):
    edit(folder, change)
    with pytest.raises(UserError, match=named) as caught:
        hybridmt.load(folder)
    assert "\n" not in str(caught.value)


def test_a_link_out_of_the_folder_is_refused(folder, tmp_path):
    (folder / "lm/model").rename(tmp_path / "elsewhere")
    (folder / "lm/model").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(UserError, match="leads out of its system"):
        hybridmt.load(folder)


def test_which_moses_runs_is_the_users_choice_alone(folder, tmp_path, monkeypatch):
    with pytest.raises(UserError, match=r"^No container engine answers at unix://.*HYBRIDMT_MOSES=DIR.*\.$"):
        hybridmt.load(folder)
    choose_installation(tmp_path).remember_for(folder)
    store_glossary(folder, {"Haus": "home"})
    assert choose_installation(system=folder.rename(tmp_path / "moved")).folder == tmp_path
    monkeypatch.setenv("HYBRIDMT_MOSES_IMAGE", "other")
    assert choose_installation(system=tmp_path / "moved") == choose_installation(image="other")


def test_tables_that_are_folders_or_prefixes_are_stored_whole(tmp_path):
    for name in ("pt [1].binphr.idx", "pt [1].binphr.srctree.wa", "pt [1].bak", "probing/cache", "r.minphr"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"x")
    kinds = {
        "PhraseDictionaryBinary": "pt [1]",
        "ProbingPT": "probing",
        "PhraseDictionaryCompact": "r.minphr",
    }
    features = [Feature(kind, kind[-2:], files={"path": tmp_path / path}) for kind, path in kinds.items()]
    (out := tmp_path / "out").mkdir()
    stored = load_model(out, save_model(MosesModel(features), out))
    assert [each.files["path"] for each in stored.features] == [
        out / name for name in ("ry/model", "PT/model", "ct/model.minphr")
    ]
    files = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    assert files == {"ry/model.binphr.idx", "ry/model.binphr.srctree.wa", "PT/model/cache", "ct/model.minphr"}


def test_an_ini_refuses_a_path_that_it_cannot_hold(folder):
    manifest = read_manifest(folder)
    with pytest.raises(UserError, match="without spaces"):
        ini_text(
            load_model(folder, manifest.components), manifest.weights, SearchSettings(), lambda _, p: str(p)
        )
