"""A neural system. A Transformer translates through CTranslate2, without importing torch."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hybridmt.core.manifest import MANIFEST, Manifest
from hybridmt.core.nbest import FeatureLayout, NBestLists
from hybridmt.core.protocols import Source
from hybridmt.nmt.export_checks import check_export
from hybridmt.nmt.hypotheses import Hypothesis
from hybridmt.nmt.settings import MAX_PIECES, Shape
from hybridmt.nmt.subwords import END, Subwords
from hybridmt.runtime.errors import UserError
from hybridmt.systems.piece_wrapper import PieceWrapper
from hybridmt.systems.protecting import Wrapper
from hybridmt.systems.segmenting import SegmentingSystem
from hybridmt.text.languages import Pair
from hybridmt.text.ragged import Ragged, offsets_of

if TYPE_CHECKING:
    from hybridmt.nmt.exported import ExportedModel
    from hybridmt.nmt.models.base import Network

# The components' names, which are their subfolders.
SUBWORDS, NETWORK, EXPORT = "subwords", "network", "ctranslate2"
_MOST_CANDIDATES = 100


class BeamSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    beam: int = Field(default=5, ge=1, le=_MOST_CANDIDATES)
    exported: bool = True  # whether to use the CTranslate2 export, where there is one


class PieceSettings(BaseModel):
    usual_pieces: int = Field(ge=1, le=MAX_PIECES)
    reads_tags: bool | None = None


class NmtSystem(SegmentingSystem):
    layout = FeatureLayout({"log_probability": 1, "pieces": 1})
    most_candidates = _MOST_CANDIDATES
    subwords_class: type[Subwords] = Subwords

    def __init__(self, folder: Path, manifest: Manifest, threads: int, device: str = "auto") -> None:
        self.folder, self.manifest, self.threads, self.device = folder, manifest, threads, device
        try:
            self.settings = BeamSettings.model_validate(manifest.search)
            self.shape = Shape.model_validate(manifest.components[NETWORK].settings)
            text = PieceSettings.model_validate(manifest.text)
        except (ValidationError, KeyError) as error:
            cause = error.errors()[0]["loc"] if isinstance(error, ValidationError) else error.args
            raise UserError(
                f"{folder / MANIFEST} has a wrong or missing setting: {', '.join(map(str, cause))}."
            ) from error
        self.subwords = self.subwords_class.load(folder / SUBWORDS)
        self.wrapper = self._wrap(
            PieceWrapper(Pair(manifest.source, manifest.target), self.subwords, **text.model_dump())
        )

    def _wrap(self, pieces: PieceWrapper) -> Wrapper:
        return pieces

    @cached_property
    def network(self) -> Network:
        """The torch model, from the master copy of the weights."""
        from hybridmt.nmt.devices import choose_device
        from hybridmt.nmt.models.storage import load_network

        device = choose_device(self.device, self.threads)
        return load_network(self.folder / NETWORK, self.shape, len(self.subwords), device)

    @cached_property
    def _exported(self) -> ExportedModel | None:
        would_clash = sys.platform == "darwin" and "torch" in sys.modules  # each has an OpenMP of its own
        if not self.settings.exported or EXPORT not in self.manifest.components or would_clash:
            return None
        from hybridmt.nmt.exported import ExportedModel

        check_export(self.folder / EXPORT, self.shape, self.subwords.spellings)
        return ExportedModel(
            self.folder / EXPORT, self.subwords.spellings, self.shape.blueprint, self.threads
        )

    def _beam_search(self, sources: Ragged, size: int) -> list[list[Hypothesis]]:
        beam = max(size, self.settings.beam)
        if self._exported:
            return self._exported.beam_search(sources, beam, size)
        from hybridmt.nmt.search import beam_search

        return beam_search(self.network, sources, beam)

    def _token_losses(self, sources: Ragged, targets: Ragged) -> np.ndarray:
        if self._exported:
            return self._exported.token_losses(sources, targets)
        from hybridmt.nmt.batches import Examples
        from hybridmt.nmt.scoring import token_losses

        return token_losses(self.network, Examples(sources, targets))

    def search(self, segments: Sequence[Source], size: int) -> NBestLists:
        sources = Ragged.from_rows([*self.subwords.ids(segment.tokens), END] for segment in segments)
        lists = [found[:size] for found in self._beam_search(sources, size)]
        words = Ragged.from_rows(hypothesis.pieces for found in lists for hypothesis in found)
        scores = np.array([hypothesis.score for found in lists for hypothesis in found])
        features = np.column_stack([scores * (words.lengths() + 1), words.lengths() + 1]).astype(np.float32)
        offsets = offsets_of([len(found) for found in lists])
        return NBestLists(offsets, words, self.subwords.spellings, features, scores, self.layout)

    def log_probabilities(
        self, sources: Sequence[str], targets: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each pair, the target's log probability and its number of pieces, both with END.

        Only the first pieces of a long side count.
        """
        if len(sources) != len(targets):
            raise UserError(f"{len(sources)} sources cannot pair with {len(targets)} targets.")
        if not len(sources):
            return np.zeros(0, dtype=np.float32), np.zeros(0, dtype=np.int64)
        given, predicted = zip(*map(self.mask_pair, sources, targets), strict=True)
        source = self._rows(self.subwords.encode, given)
        target = self._rows(self.subwords.encode_targets, predicted)
        return -np.add.reduceat(self._token_losses(source, target), target.offsets[:-1]), target.lengths()

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
        """For each pair, the target's mean log probability per piece."""
        return np.divide(*self.log_probabilities(sources, targets))

    def _rows(self, encode: Callable[[Iterable[str], int], list[list[int]]], texts: Sequence[str]) -> Ragged:
        distinct = dict.fromkeys(texts)
        rows = dict(zip(distinct, encode(distinct, self.threads), strict=True))
        return Ragged.from_rows([*rows[text][:MAX_PIECES], END] for text in texts)
