"""A phrase-based system on the native engine."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from hybridmt.core.arrays import load_array, load_struct
from hybridmt.core.manifest import MANIFEST, Manifest
from hybridmt.core.nbest import NBestLists
from hybridmt.core.protocols import Source
from hybridmt.lm.automaton import LanguageModel
from hybridmt.runtime.errors import UserError
from hybridmt.smt.decoder.settings import MAX_LIST_SIZE, SearchSettings
from hybridmt.smt.engine import NativeEngine
from hybridmt.smt.model import PhraseModel
from hybridmt.smt.phrases.table import PhraseTable
from hybridmt.systems.segmenting import SegmentingSystem
from hybridmt.systems.text_wrapper import TextWrapper
from hybridmt.text.languages import Pair
from hybridmt.text.vocabulary import Vocabulary
from hybridmt.tuning.mbr import choose_by_mbr

# The components' names, which are their subfolders, and their kinds.
TEXT, VOCABULARY, PHRASES, LEXICON = "text", "vocabulary", "phrases", "lexicon"
NGRAM_LM = "ngram_lm"
VOCABULARY_FILES = ("source.npy", "target.npy")


class SmtSystem(SegmentingSystem):
    most_candidates = MAX_LIST_SIZE

    def __init__(self, folder: Path, manifest: Manifest, threads: int) -> None:
        self.folder, self.manifest = folder, manifest
        try:
            self.wrapper = TextWrapper.load(
                folder / TEXT, Pair(manifest.source, manifest.target), manifest.text
            )
            settings = SearchSettings.model_validate(manifest.search)
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(
                f"{folder / MANIFEST}: search setting {fault['loc'][0]}: {fault['msg']}."
            ) from error
        except KeyError as error:
            raise UserError(f"{folder / MANIFEST} lacks the text setting {error}. Build it again.") from error
        source, target = (
            Vocabulary.from_array(load_array(folder / VOCABULARY / f)) for f in VOCABULARY_FILES
        )
        language_models = {
            name: load_struct(folder / name, LanguageModel)
            for name, component in manifest.components.items()
            if component.kind == NGRAM_LM
        }
        if not language_models:
            raise UserError(f"{folder / MANIFEST} names no language model. Build the system again.")
        model = PhraseModel(source, target, load_struct(folder / PHRASES, PhraseTable), language_models)
        model.layout.flatten(manifest.weights)  # refuse weights that do not fit, before any text is read
        self.layout = model.layout
        self.engine = NativeEngine(model, settings, threads)

    @property
    def choice_size(self) -> int:
        return self.engine.settings.mbr_size

    def search(self, segments: Sequence[Source], size: int) -> NBestLists:
        return self.engine.nbest(segments, self.manifest.weights, size)

    def choose(self, lists: NBestLists) -> np.ndarray:
        return choose_by_mbr(lists, self.engine.threads) if self.choice_size > 1 else super().choose(lists)
