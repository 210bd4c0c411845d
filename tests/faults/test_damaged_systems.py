import json
import os
import random
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import hybridmt
from hybridmt import UserError
from hybridmt.core import checks, integrity, manifest
from hybridmt.core.arrays import load_array, save_array
from hybridmt.core.manifest import MANIFEST, read_manifest
from hybridmt.recipes.smt_export import export_smt
from hybridmt.systems import smt_checks
from hybridmt.systems.glossaries import store_glossary
from tests.faults.damage import DAMAGES, seal

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = ["built", *sorted(path.parent.name for path in FIXTURES.glob(f"*/{MANIFEST}"))]
LINES = ["Die Suppe ist heiß.", "", "Das Haus ist klein, und „Xyz“ ist kalt."]
ROUNDS = int(os.environ.get("HYBRIDMT_FAULT_ROUNDS", 33))


@pytest.fixture
def copy_of(request, tmp_path):
    def copy(kind):
        original = request.getfixturevalue("undisturbed").out if kind == "built" else FIXTURES / kind
        return shutil.copytree(original, tmp_path / "system")

    return copy


def use(folder, kind):
    """What the system gives. Moses may not be installed, but exporting reads the same folder."""
    if not kind.startswith("moses"):
        translations = hybridmt.load(folder, threads=1).translate(LINES)
        assert len(translations) == len(LINES) and "\n" not in "".join(translations)
    if not kind.startswith(("moses", "imported")):
        return translations
    export = export_smt(folder, folder.with_name("export"), threads=1).parent
    return {path.name: path.read_bytes() for path in export.glob("*/*")}


def damaged_copies(original, seed):
    for number in range(ROUNDS):
        shutil.rmtree(folder := original.with_name("damaged"), ignore_errors=True)
        shutil.copytree(original, folder)
        damage = DAMAGES[number % len(DAMAGES)]
        print(number, damage.__name__, damage(folder, random.Random(f"{seed} {number}")))
        yield folder


def editable_parts(folder):
    parts = []
    for path in sorted(folder.rglob(MANIFEST)):
        fields = json.loads(path.read_bytes())
        members = [each for each in fields["components"].values() if each["kind"] == "system"]
        parts.append([members, *map(fields.get, ["weights", "search", "glossary"])])
    return parts


def edit(folder, change):
    fields = json.loads((folder / MANIFEST).read_bytes())
    change(fields)
    (folder / MANIFEST).write_text(json.dumps(fields), encoding="utf-8")


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_system_is_refused_in_one_line_or_gives_what_it_gave(copy_of, kind):
    original = seal(copy_of(kind))
    expected, refused = use(original, kind), 0
    for folder in damaged_copies(original, kind):
        try:
            found = use(folder, kind)
        except UserError as error:
            assert "\n" not in str(error)
            refused += 1
        else:
            assert found == expected or editable_parts(folder) != editable_parts(original)
    assert refused > ROUNDS / 2


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_damage_that_no_checksum_shows_is_refused_in_one_line_or_does_no_harm(copy_of, kind):
    """Early systems have no checksums, and a stranger's may match. `make test-bounds` shows stray reads."""
    for folder in damaged_copies(copy_of(kind), f"unseen {kind}"):
        try:
            use(seal(folder), kind)
        except UserError as error:
            assert "\n" not in str(error)


def assign(index, value, field=None):
    def change(array):
        (array[field] if field else array)[index] = value

    return change


@pytest.mark.parametrize("has_checksums", [False, True])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("lm/arcs.npy", assign(0, 1 << 30, "state")),
        ("lm/arcs.npy", assign(slice(None), 1 << 30, "next_state")),
        ("lm/states.npy", assign(3, 3, "shorter")),  # backing off would never end
        ("lm/unigrams.npy", assign(1, -5, "next_state")),
        ("phrases/targets.keys.npy", assign(-1, 47 << 32 | 40)),  # its own parent
        ("phrases/targets.keys.npy", assign(-1, 46 << 32 | 9999)),
        ("phrases/offsets.npy", assign(5, 1 << 40)),
        ("phrases/pairs.reordering.npy", assign(0, 1 << 30)),
        ("phrases/pairs.targets.npy", assign(0, -1)),
        ("phrases/pairs.scores.npy", assign(0, np.nan)),
        ("phrases/link_sets.values.npy", assign(0, -1)),
        ("lexicon/keys.npy", assign(0, 1 << 60)),
        ("vocabulary/target.npy", assign(0, 0xFF)),
        ("text/source-casing.npy", assign(0, 0xFF)),
    ],
)
def test_arrays_that_would_lead_a_kernel_astray_are_refused_on_load(copy_of, name, change, has_checksums):
    folder = copy_of("smt-format-1")
    change(array := np.load(folder / name))
    np.save(folder / name, array)
    with pytest.raises(UserError, match=name.split("/")[0]):
        hybridmt.load(seal(folder) if has_checksums else folder)


@pytest.mark.parametrize(
    ("name", "offset"),
    [(b"decoder/num_heads\0", 6), (b"ffn/linear_0/bias\0", -2), (b"embeddings/weight\0", 1)],
)
def test_an_export_that_would_lead_ctranslate2_astray_is_refused(copy_of, name, offset):
    path = copy_of("nmt-format-1") / "ctranslate2/model.bin"
    content = bytearray(path.read_bytes())
    content[content.index(name) + len(name) + offset] ^= 4
    path.write_bytes(content)
    with pytest.raises(UserError, match=r"model\.bin is damaged"):
        hybridmt.load(path.parents[1]).translate(LINES)


def test_every_component_of_a_built_system_has_a_check(undisturbed):
    kinds = {component.kind for component in read_manifest(undisturbed.out).components.values()}
    assert kinds - {"truecasers", "vocabularies"} <= smt_checks.CHECKS.keys()


@pytest.mark.parametrize("name", ["../other", "/other", "a/b", "a\\b", "C:", "..", ".", ""])
@pytest.mark.parametrize("kind", ["smt-format-1", "nmt-format-1"])
def test_a_component_outside_the_folder_is_refused_for_every_kind(copy_of, kind, name):
    edit(folder := copy_of(kind), lambda fields: fields["components"].update({name: {"kind": "ngram_lm"}}))
    with pytest.raises(UserError, match="outside its folder"):
        read_manifest(folder)


@pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")
def test_an_unlisted_link_or_pipe_in_a_component_is_not_read(copy_of, tmp_path):
    edit(folder := copy_of("smt-format-1"), lambda fields: fields["files"].pop("lm/arcs.npy"))
    path = folder / "lm/arcs.npy"
    path.symlink_to(path.rename(tmp_path / "elsewhere"))
    with pytest.raises(UserError, match="leads out of its system"):
        hybridmt.load(folder)
    path.unlink()
    os.mkfifo(path)
    with pytest.raises(UserError, match="is a pipe"):
        hybridmt.load(folder)


def test_what_the_docs_let_users_edit_may_be_edited_with_any_tool(copy_of):
    folder = seal(copy_of("combined-format-1"))
    store_glossary(folder, {"Suppe": "broth"})
    edit(folder, lambda fields: fields["components"]["parent1"]["settings"].update(list_size=3))
    edit(folder, lambda fields: fields["search"].update(shortlist=2))
    edit(folder / "parent1", lambda fields: fields["weights"].update(lm=[0.25]))
    edit(folder / "parent2", lambda fields: fields["search"].update(beam=2))
    (folder / "notes.txt").write_text("mine")
    for path in folder.rglob(MANIFEST):
        text = json.dumps(json.loads(path.read_bytes()), indent="\t", sort_keys=True)
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    system = hybridmt.load(folder)
    assert system.members["parent1"].system.manifest.weights["lm"] == [0.25]
    assert "broth" in system.translate(LINES)[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda fields: fields["text"].update(split_hyphens=False), "'text' was edited"),
        (lambda fields: fields.update(target="fr"), "'target' was edited"),
        (lambda fields: fields.update(serach=fields.pop("search")), "'serach' and lacks 'search'"),
        (lambda fields: fields["weights"].update(lm=[1e300]), "weights.lm.0"),
        (lambda fields: fields["weights"].update(lm=0.5), "weights.lm"),
    ],
)
def test_a_mistaken_edit_is_named(copy_of, change, message):
    edit(folder := seal(copy_of("smt-format-1")), change)
    with pytest.raises(UserError, match=message):
        hybridmt.load(folder)


def test_files_that_passed_are_not_read_again_until_they_change(copy_of, tmp_path, monkeypatch):
    monkeypatch.setattr(integrity, "_ALWAYS_CHECKED_BYTES", 0)
    monkeypatch.setattr(integrity, "user_cache", lambda: tmp_path / "user")
    folder, read = seal(copy_of("smt-format-1")), []
    monkeypatch.setattr(manifest, "checksum", lambda it: read.append(it) or integrity.checksum(it))
    monkeypatch.setitem(smt_checks.CHECKS, "lexicon", lambda folder, _: read.append(folder))

    def files_read(folder):
        read.clear()
        hybridmt.load(folder)
        return {path.name for path in read if isinstance(path, Path)}

    assert files_read(folder) == {"lexicon"}  # whoever wrote the checksums has just read the files
    edit(folder, lambda fields: fields["search"].update(pop_limit=9))
    folder = folder.rename(tmp_path / "moved")
    assert not files_read(folder)
    assert files_read(shutil.copytree(folder, tmp_path / "copy")) >= {"lexicon", "arcs.npy"}
    scores = folder / "phrases/pairs.scores.npy"
    np.save(scores, np.load(scores) / 2)
    with pytest.raises(UserError, match=r"pairs\.scores\.npy is damaged"):
        hybridmt.load(folder)


def test_a_system_opens_where_no_note_can_be_kept(copy_of, tmp_path, monkeypatch):
    monkeypatch.setattr(integrity, "_ALWAYS_CHECKED_BYTES", 0)
    monkeypatch.setattr(integrity, "user_cache", lambda: tmp_path / "file")
    (tmp_path / "file").touch()
    assert hybridmt.load(seal(copy_of("smt-format-1"))).translate(LINES)[0] == "The soup is hot."


def test_checks_take_little_memory_and_see_across_blocks(tmp_path):
    offsets = np.arange(2_000_000)
    _, (second_block, _), *_ = checks.blocks(offsets)
    offsets[second_block] -= 2
    save_array(tmp_path / "offsets.npy", offsets)
    tracemalloc.start()
    with checks.checking(tmp_path):
        checks.require_range(load_array(tmp_path / "offsets.npy"), 0, len(offsets))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < offsets.nbytes / 10
    with pytest.raises(UserError, match="out of order"), checks.checking(tmp_path):
        checks.require_offsets(load_array(tmp_path / "offsets.npy"), offsets[-1])
