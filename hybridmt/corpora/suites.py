"""Test suites: folders whose `suite.toml` names the sentences, their key phrases and their categories."""

import csv
import hashlib
import json
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hybridmt.corpora.downloads import fetch
from hybridmt.corpora.lines import read_lines, require_equal_lengths, stream_batches
from hybridmt.corpora.toml_files import read_toml
from hybridmt.data import testsuite_folder
from hybridmt.runtime.errors import UserError
from hybridmt.text.languages import LANGUAGE_TAG, Pair, language_code, language_tag
from hybridmt.text.normalizing import normalize

SUITE_FILE = "suite.toml"

Value = TypeVar("Value")


class _Download(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str = Field(pattern=r"^https?://.+/[^/\\]+\.zip$")
    sha256: str = Field(pattern=r"^[0-9a-fA-F]{64}$")


class SuiteManifest(BaseModel):
    """The tables give a file for each language."""

    model_config = ConfigDict(extra="forbid")

    description: str = ""
    credit: str = ""
    categories: str | None = None
    download: _Download | None = None
    text: dict[str, str | Annotated[list[str], Field(min_length=1)]] = Field(min_length=2)
    keyphrases: dict[str, str] = {}
    keyphrases_by_sentence: dict[str, str] = {}


def _read_manifest(path: Path) -> SuiteManifest:
    try:
        manifest = SuiteManifest.model_validate(read_toml(path))
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"][:2]))
        raise UserError(f"{path}, key {key}: {fault['msg']}. See docs/testsuites.md for the keys.") from error
    _check_languages(manifest, path)
    return manifest


def _check_languages(manifest: SuiteManifest, path: Path) -> None:
    """A misspelt language would otherwise drop its key phrases without a word."""
    for table in ("text", "keyphrases", "keyphrases_by_sentence"):
        for key in getattr(manifest, table):
            if key in SuiteManifest.model_fields:
                raise UserError(f"{path} has {key} inside [{table}]. Move it above the first table.")
            if not LANGUAGE_TAG.fullmatch(key):
                raise UserError(f"{path} has {key} in [{table}]. Use a language code, such as de or de-AT.")
    known = set(map(language_code, manifest.text))
    for key in [*manifest.keyphrases, *manifest.keyphrases_by_sentence]:
        if language_code(key) not in known:
            raise UserError(
                f"{path} has key phrases in {key}, but no such [text]. Use the same code for both."
            )


def _for_language(table: dict[str, Value], language: str) -> Value | None:
    for spell in (language_tag, language_code):
        found = [value for key, value in table.items() if spell(key) == language]
        if len(found) == 1:
            return found[0]
    return None


def _read_cells(path: Path, encoding: str) -> list[list[str]]:
    """Each line's cells, at least one. Only a file named as a spreadsheet has quoting and several."""
    lines = list(read_lines(path, encoding))
    rows = [[line] for line in lines]
    if path.suffix.lower() in (".csv", ".tsv"):
        # A saved sheet is rectangular, so a comma that only some lines have is text.
        for delimiter in "\t;,\t":
            try:
                rows = [next(csv.reader([line], delimiter=delimiter)) or [""] for line in lines]
            except csv.Error as error:
                raise UserError(f"{path} is not a table: {error}. Save it as CSV again.") from error
            widths = {len(row) for row in rows if any(row)}
            if len(widths) == 1 and widths != {1}:
                break
    return [[normalize(cell) for cell in row] for row in rows]


def read_keyphrases(path: Path, encoding: str = "utf-8") -> list[str]:
    """The distinct phrases of a file that has one on each line, or in a table's first column."""
    return list(dict.fromkeys(row[0] for row in _read_cells(path, encoding) if row[0]))


class Suite:
    """A suite in one direction: `pair`, or else from the first language that it lists to the second."""

    def __init__(self, folder: Path, pair: Pair | None = None, encoding: str = "utf-8") -> None:
        self.folder, self.encoding = folder, encoding
        self.name = folder.resolve().name
        self.manifest = _read_manifest(folder / SUITE_FILE)
        self.pair = pair or Pair.parse("-".join(list(self.manifest.text)[:2]))
        self._files = [self._text_files(language) for language in self.pair]

    def _text_files(self, language: str) -> list[str]:
        names = _for_language(self.manifest.text, language)
        if names is None:
            listed = ", ".join(self.manifest.text)
            raise UserError(f"The suite {self.name} has no {self.pair} text, only {listed}. Check --pair.")
        return [names] if isinstance(names, str) else names

    def _read_text(self, name: str) -> list[str]:
        download = self.manifest.download
        if download is None:
            return list(read_lines(self.folder / name, self.encoding))
        try:
            with zipfile.ZipFile(fetch(download.url, download.sha256)) as archive, archive.open(name) as file:
                return list(chain.from_iterable(stream_batches(file, name, self.encoding)))
        except (KeyError, zipfile.BadZipFile) as error:
            raise UserError(
                f"{download.url} is not a ZIP archive that holds {name}. Correct {self.folder / SUITE_FILE}."
            ) from error

    def _sides(self) -> list[list[str]]:
        """The source, then each reference."""
        names = [self._files[0][0], *self._files[1]]
        sides = [self._read_text(name) for name in names]
        for name, lines in zip(names, sides, strict=True):
            require_equal_lengths(self.folder / names[0], len(sides[0]), self.folder / name, len(lines))
        return sides

    def _notes(self, name: str) -> list[list[str]]:
        """The cells of a file in the suite's folder that has a line for each sentence."""
        lines = _read_cells(self.folder / name, self.encoding)
        source = self._files[0][0]
        require_equal_lengths(
            self.folder / source, len(self._read_text(source)), self.folder / name, len(lines)
        )
        return lines

    def source(self) -> list[str]:
        """The source lines. No reference is opened."""
        return self._read_text(self._files[0][0])

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self._sides()).encode()).hexdigest()

    def read(self) -> tuple[list[str], list[str]]:
        source, target, *_ = self._sides()
        return source, target

    def pairs(self) -> Iterator[tuple[str, str]]:
        return zip(*self.read(), strict=True)

    def references(self) -> list[list[str]]:
        return self._sides()[1:]

    def categories(self) -> list[str] | None:
        """Each sentence's category, which may be empty."""
        return [row[0] for row in self._notes(self.manifest.categories)] if self.manifest.categories else None

    def keyphrases(self) -> list[str] | None:
        """The target language's phrases that count wherever the reference has them."""
        name = _for_language(self.manifest.keyphrases, self.pair.target)
        return read_keyphrases(self.folder / name, self.encoding) if name else None

    def keyphrases_by_sentence(self) -> list[list[str]] | None:
        """Each sentence's own phrases in the target language."""
        name = _for_language(self.manifest.keyphrases_by_sentence, self.pair.target)
        if not name:
            return None
        return [
            [phrase.strip() for phrase in "|".join(row).split("|") if phrase.strip()]
            for row in self._notes(name)
        ]


def shipped_suites() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(testsuite_folder().glob(f"*/{SUITE_FILE}"))}


def find_suite(spec: str, pair: Pair | None = None, encoding: str = "utf-8") -> Suite | None:
    """The suite that `spec` means, if any: a folder, its `suite.toml`, or the name of a shipped one."""
    path = Path(spec).expanduser()
    folder = path.parent if path.name == SUITE_FILE else path
    if (folder / SUITE_FILE).is_file():
        return Suite(folder, pair, encoding)
    shipped = shipped_suites().get(spec.lower())
    return Suite(shipped, pair) if shipped else None
