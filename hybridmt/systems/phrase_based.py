"""What phrase-based systems share, whichever engine decodes for them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from hybridmt.core.manifest import MANIFEST, Manifest
from hybridmt.core.nbest import NBestLists
from hybridmt.core.protocols import Engine, Source
from hybridmt.runtime.errors import UserError
from hybridmt.smt.decoder.settings import MAX_LIST_SIZE, SearchSettings
from hybridmt.systems.segmenting import SegmentingSystem
from hybridmt.systems.text_wrapper import TextWrapper
from hybridmt.text.languages import Pair
from hybridmt.tuning.mbr import choose_by_mbr

TEXT = "text"  # the component with the truecasers


class _TextSettings(BaseModel):
    """What a wrapper would use without looking."""

    quotes: tuple[str, str] = ("", "")


def _wrapper_kind(manifest: Manifest) -> type[TextWrapper]:
    if "tokenizer" not in manifest.text:  # only an imported model has a tokeniser that is not ours
        return TextWrapper
    from hybridmt.systems.imported_text import ImportedWrapper

    return ImportedWrapper


class PhraseBasedSystem(SegmentingSystem):
    """Gives `SegmentingSystem` its wrapper, its search and MBR. A subclass sets `engine` and `layout`."""

    most_candidates = MAX_LIST_SIZE
    engine: Engine

    def __init__(self, folder: Path, manifest: Manifest, threads: int) -> None:
        self.folder, self.manifest, self.threads = folder, manifest, threads
        pair = Pair(manifest.source, manifest.target)
        try:
            _TextSettings.model_validate(manifest.text)
            self.wrapper = _wrapper_kind(manifest).load(folder / TEXT, pair, manifest.text)
            self.settings = SearchSettings.model_validate(manifest.search)
        except ValidationError as error:
            fault = error.errors()[0]
            entry = "text" if error.title == _TextSettings.__name__ else "search"
            raise UserError(
                f"{folder / MANIFEST}: {entry} setting {fault['loc'][0]}: {fault['msg']}."
            ) from error
        except KeyError as error:
            raise UserError(f"{folder / MANIFEST} lacks the text setting {error}. Build it again.") from error

    @property
    def choice_size(self) -> int:
        return self.settings.mbr_size

    def search(self, segments: Sequence[Source], size: int) -> NBestLists:
        return self.engine.nbest(segments, self.manifest.weights, size)

    def choose(self, lists: NBestLists) -> np.ndarray:
        return choose_by_mbr(lists, self.threads) if self.choice_size > 1 else super().choose(lists)
