"""Test suites: folders whose `suite.toml` names the sentences, their key phrases and their categories."""

import hashlib
import json
import tomllib
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hybridmt.corpora.downloads import fetch
from hybridmt.corpora.lines import read_lines, require_equal_lengths, stream_batches
from hybridmt.data import testsuite_folder
from hybridmt.runtime.errors import UserError
from hybridmt.text.languages import Pair, language_code, language_tag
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
        return SuiteManifest.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8, as TOML must be. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}. Correct that line.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"][:2]))
        raise UserError(f"{path}, key {key}: {fault['msg']}. See docs/testsuites.md for the keys.") from error


def _for_language(table: dict[str, Value], language: str) -> Value | None:
    for spell in (language_tag, language_code):
        found = [value for key, value in table.items() if spell(key) == language]
        if len(found) == 1:
            return found[0]
    return None


def read_keyphrases(path: Path, encoding: str = "utf-8") -> list[str]:
    """The distinct phrases of a file that has one on each line."""
    return [phrase for phrase in dict.fromkeys(map(normalize, read_lines(path, encoding))) if phrase]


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

    def _notes(self, name: str) -> list[str]:
        """A file of the suite's folder that has a line for each sentence."""
        lines = [normalize(line) for line in read_lines(self.folder / name, self.encoding)]
        source = self._files[0][0]
        require_equal_lengths(
            self.folder / source, len(self._read_text(source)), self.folder / name, len(lines)
        )
        return lines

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
        return self._notes(self.manifest.categories) if self.manifest.categories else None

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
            [phrase.strip() for phrase in line.split("|") if phrase.strip()] for line in self._notes(name)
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
