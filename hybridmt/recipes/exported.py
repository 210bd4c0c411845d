"""The folder that `smt export` writes. Beside Moses' files, it keeps the system's way of treating text."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import NamedTuple, cast

from pydantic import ValidationError

from hybridmt.core.manifest import MANIFEST, Manifest
from hybridmt.core.protocols import Source
from hybridmt.corpora.lines import require_equal_lengths
from hybridmt.moses.escaping import unescape
from hybridmt.moses.markup import Markup
from hybridmt.moses.model import MOST_FACTORS
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName
from hybridmt.smt.decoder.settings import SearchSettings
from hybridmt.smt.features.word_classes import CLASS_LM, PAIR_LM
from hybridmt.systems.phrase_based import PhraseBasedSystem
from hybridmt.systems.text_wrapper import PreparedLine, TextWrapper

EXPORT = "export"  # the kind in the folder's manifest, and the component that describes its tables


class Exported(NamedTuple):
    folder: Path
    manifest: Manifest
    wrapper: TextWrapper
    search: SearchSettings

    @property
    def escaped(self) -> bool:
        return bool(self.manifest.components[EXPORT].settings.get("escaped", True))

    @property
    def takes_tags(self) -> bool:
        return bool(self.manifest.components[EXPORT].settings.get("takes_tags", True))

    @property
    def extra_factors(self) -> int:
        count = self.manifest.components[EXPORT].settings.get("extra_factors")
        return count if isinstance(count, int) and 0 < count < MOST_FACTORS else 0

    @property
    def class_models(self) -> list[str]:
        """Those whose word classes the folder holds, in the order of their factors."""
        return [name for name in self.manifest.components if name in (CLASS_LM, PAIR_LM)]


def export_manifest(folder: Path) -> Manifest | None:
    """Unlike `read_manifest`, this does not mind changed files: a moses.ini is there to be edited."""
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        return None
    return manifest if manifest.kind == EXPORT and EXPORT in manifest.components else None


def open_export(folder: Path) -> Exported:
    if not (manifest := export_manifest(folder)):
        raise UserError(f"{folder} is not an exported system. Give the --out of `hybridmt smt export`.")
    return Exported(folder, manifest, *text_and_search(folder, manifest))


def text_and_search(folder: Path, manifest: Manifest) -> tuple[TextWrapper, SearchSettings]:
    """Of a phrase-based system or an export, without starting an engine."""
    system = PhraseBasedSystem(folder, manifest, threads=1)
    return cast(TextWrapper, system.wrapper), system.settings


def export_holding(files: Iterable[Path]) -> Exported | None:
    """The export that one of a model's files lies in. Tuning or filtering moves only some of them out."""
    for file in files:
        for folder in file.absolute().parents[:2]:
            manifest = export_manifest(folder)
            if manifest and file.absolute().relative_to(folder).as_posix() in manifest.files:
                return open_export(folder)
    return None


def prepare_for_moses(export: PathName, lines: Iterable[str]) -> Iterator[str]:
    """Raw lines as Moses must get them to run the model in the folder `export`, one line for each."""
    exported = open_export(Path(export).expanduser())
    markup = Markup(escaped=exported.escaped, extra_factors=exported.extra_factors)
    for line in lines:
        (prepared,) = exported.wrapper.prepare([line])
        segments = (each if exported.takes_tags else Source(each.tokens) for each in prepared.segments)
        yield " ".join(markup.line(segment).text for segment in segments)


def restore_from_moses(
    export: PathName, outputs: Iterable[str], source: Iterable[str] | None = None
) -> Iterator[str]:
    """Moses' output as cased, detokenised text. The raw `source` lets its case follow that of each line."""
    exported = open_export(Path(export).expanduser())
    wrapper = exported.wrapper
    prepared: Iterable[PreparedLine] = repeat(PreparedLine([]))
    if source is not None:
        prepared, outputs = wrapper.prepare(source), list(outputs)
        require_equal_lengths("The source", len(prepared), "Moses' output", len(outputs))
    for line, output in zip(prepared, outputs, strict=False):
        yield wrapper.restore(line, [unescape(output).split()])
