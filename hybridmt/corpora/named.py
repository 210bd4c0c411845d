"""Corpora that have a name: the bundled sample, Multi30k and sacreBLEU's WMT sets."""

import copy
import shutil
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock

from hybridmt.corpora.downloads import download_folder, fetch
from hybridmt.data import sample_folder
from hybridmt.runtime.claims import claim
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import replacing_folder
from hybridmt.text.languages import Pair

MULTI30K_URL = "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/"
MULTI30K_DIGESTS = {
    "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
}
_MULTI30K_PARTS = {"train": "train", "dev": "val", "test": "test_2016_flickr"}


def is_corpus_name(name: str) -> bool:
    """Whether `named_files` takes it for a name. Nothing is downloaded."""
    if name.lower().startswith("wmt"):
        return _wmt_dataset(name) is not None
    return name.lower().partition(":")[0] in ("sample", "multi30k")


def named_files(name: str, pair: Pair) -> list[Path]:
    """The source file and the reference files that have this name; none if no corpus has it."""
    family, _, part = name.lower().partition(":")
    if family.startswith("wmt"):
        return _wmt_files(name, pair)
    if family not in ("sample", "multi30k"):
        return []
    if part not in _MULTI30K_PARTS:
        raise UserError(f"There is no corpus {name}. Use {family}:train, {family}:dev or {family}:test.")
    if set(pair) != {"de", "en"}:
        raise UserError(f"{name} is German and English, not {pair}. Use --pair de-en or en-de.")
    if family == "sample":
        return [sample_folder() / f"{part}.{language}" for language in pair]
    files = [f"{_MULTI30K_PARTS[part]}.{language}.gz" for language in pair]
    return [fetch(MULTI30K_URL + file, MULTI30K_DIGESTS[file]) for file in files]


def _wmt_dataset(name: str) -> Any:
    from sacrebleu.dataset import DATASETS

    return DATASETS.get(name) or DATASETS.get(name.lower())


def _wmt_files(name: str, pair: Pair) -> list[Path]:
    dataset = _wmt_dataset(name)
    if dataset is None:
        return []
    if str(pair) not in dataset.langpairs:
        raise UserError(f"{name} has no {pair} set. It has {', '.join(sorted(dataset.langpairs))}.")
    folder = download_folder() / f"{dataset.name.replace('/', '_')}.{pair}"
    claim(folder)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            _unpack(dataset, pair, folder)
    return [folder / "source", *sorted(folder.glob("reference*"))]


def _unpack(dataset: Any, pair: Pair, folder: Path) -> None:
    """Have sacreBLEU convert archives that we fetch: its own download trusts a half-written file."""
    from sacrebleu.utils import extract_tarball

    archives = [fetch(url, f"md5:{md5}") for url, md5 in zip(dataset.data, dataset.md5, strict=True)]
    with tempfile.TemporaryDirectory() as scratch, replacing_folder(folder) as partial:
        dataset = copy.copy(dataset)
        dataset._outdir = dataset._rawdir = scratch
        dataset.maybe_download = lambda: None
        for url, archive in zip(dataset.data, archives, strict=True):
            extract_tarball(
                str(shutil.copy(archive, Path(scratch, dataset._get_tarball_filename(url)))), scratch
            )
        shutil.copy(dataset.get_source_file(str(pair)), partial / "source")
        for number, reference in enumerate(dataset.get_reference_files(str(pair))):
            shutil.copy(reference, partial / f"reference{number:02}")
