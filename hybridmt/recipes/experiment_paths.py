"""The files that an experiment's keys name: where they are, and whether they have changed."""

import os
from pathlib import Path
from typing import Any

from hybridmt.core.manifest import read_manifest
from hybridmt.corpora.bilingual import bilingual_file
from hybridmt.corpora.corpus import corpus_files, files_by_language, open_corpus
from hybridmt.corpora.named import is_corpus_name
from hybridmt.corpora.suites import SUITE_FILE, Suite, shipped_suites
from hybridmt.recipes.experiment_commands import Role
from hybridmt.recipes.pools import read_source
from hybridmt.recipes.translations import system_digests
from hybridmt.runtime.digests import remembered_digest
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.steps import digest_json
from hybridmt.text.languages import Pair


def path_from(base: Path, text: str) -> Path:
    if not text.strip() or "\0" in text:
        raise UserError("This is no path. Give one, or leave the key out.")
    if any(character in text for character in "\b\t\n\f\r"):  # as in "data\train"
        raise UserError("Between double quotes, a backslash starts an escape. Write paths with /.")
    return base / os.path.expanduser(text)  # noqa: PTH111 - a name may start with ~ and be no user's


def anchored(text: str, role: Role, base: Path, pair: Pair) -> str:
    """What `text` would mean to a command that is run in the folder `base`."""
    path = path_from(base, text)
    if role == "model":
        return str(path) if path.exists() else text
    if role not in ("corpus", "source text"):
        if not path.exists():
            raise UserError(f"There is no {path}. Check the path.")
        return str(path)
    if any(files_by_language(path, pair)) or bilingual_file(str(path)):
        return str(path)
    if is_corpus_name(text) and not path.is_file() and not (path / SUITE_FILE).is_file():
        return text
    if text.lower() in shipped_suites() and not path.exists():
        return str(shipped_suites()[text.lower()])
    if "," in text and not path.exists():
        cuts = [(text[:at], text[at + 1 :]) for at, character in enumerate(text) if character == ","]
        readings = [[path_from(base, name.strip()) for name in cut] for cut in cuts]
        return ",".join(map(str, max(readings, key=lambda paths: sum(path.is_file() for path in paths))))
    return str(path)


def _files_at(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def _model_files(ini_path: Path) -> list[Path]:
    from hybridmt.moses.ini_reader import read_ini

    ini, files = read_ini(ini_path), [ini_path]
    for feature in ini.features:
        for key, written in feature.arguments.items():
            if key in ("path", "filepath") or key.endswith("vocab"):
                # The path of a binarised table is a prefix.
                found = ini.find_file(written) or ini_path.parent / written
                beside = [found] if found.exists() else sorted(found.parent.glob(f"{found.name}.*"))
                files += [file for path in beside for file in _files_at(path)]
    return files


def content_digest(text: str, role: Role, pair: Pair, encoding: str) -> str:
    """Of what an anchored path or name holds, so that a study may be moved with its data."""
    content: Any = []
    files: list[Path] = []
    if role == "system":
        content = system_digests(Path(text), read_manifest(Path(text)))
    elif role == "source text":
        content = read_source(text, pair, encoding).lines
    elif role == "corpus":
        corpus = open_corpus(text, pair, encoding)
        if isinstance(corpus, Suite):  # its text may lie outside its folder, and other files inside
            content = corpus.digest()
        else:
            files = corpus_files([corpus])
            content = (bilingual_file(text) or [[]])[-1]  # the columns that are chosen
    elif role == "moses.ini":
        files = _model_files(Path(text))
    elif role == "installation" or not Path(text).exists():
        content = text
    else:
        files = _files_at(Path(text))
    return digest_json([content, *map(remembered_digest, files)])[:32]
