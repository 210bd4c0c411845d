"""A system made of systems. Each lies whole in a subfolder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hybridmt.core.manifest import MANIFEST, Manifest
from hybridmt.core.nbest import FeatureLayout, NBestLists
from hybridmt.core.protocols import Candidate, Source
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import shard_ranges
from hybridmt.systems.base import BaseSystem
from hybridmt.systems.combined_pool import Combiner, Member
from hybridmt.systems.combined_text import SentenceWrapper
from hybridmt.systems.loading import load_system
from hybridmt.systems.segmenting import SegmentingSystem
from hybridmt.text.languages import Pair
from hybridmt.text.ragged import Ragged, offsets_of

KIND = "combined"
_MOST_CANDIDATES = 100
_BATCH_SENTENCES = 500


class RerankSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    shortlist: int = Field(default=10, ge=1, le=_MOST_CANDIDATES)  # how many the costly models score
    shortlist_weights: dict[str, list[float]] = {}
    only: str | None = None  # the parent that translates alone, since combining did not beat it


class MemberSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str  # of the folder that it was copied from
    list_size: int = Field(ge=0)


class CombinedSystem(SegmentingSystem):
    most_candidates = _MOST_CANDIDATES

    def __init__(
        self, folder: Path, manifest: Manifest, threads: int, members: Mapping[str, Member] | None = None
    ) -> None:
        """With `members` that are open already, nothing is read from `folder`."""
        self.folder, self.manifest = folder, manifest
        self.settings: RerankSettings = self._validated(RerankSettings, manifest.search)
        self.members = members or {name: self._open(name, threads) for name in manifest.components}
        self.combiner = Combiner(self.members, manifest.target, threads)
        parents = {name: member.system for name, member in self.combiner.parents.items()}
        if not parents or self.settings.only not in (None, *parents):
            raise UserError(
                f"{folder / MANIFEST} names no parent that translates. Combine the systems again."
            )
        self._alone = parents[self.settings.only] if self.settings.only else None
        self.layout = FeatureLayout({name: len(values) for name, values in manifest.weights.items()})
        reads_tags = all(isinstance(p, SegmentingSystem) and p.wrapper.reads_tags for p in parents.values())
        self.wrapper = SentenceWrapper(Pair(manifest.source, manifest.target), reads_tags)

    def _validated(self, kind: type[BaseModel], values: Mapping[str, Any]) -> Any:
        try:
            return kind.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(
                f"{self.folder / MANIFEST}: setting {fault['loc'][0]}: {fault['msg']}."
            ) from error

    def _open(self, name: str, threads: int) -> Member:
        path, manifest = self.folder / name, self.manifest
        size = self._validated(MemberSettings, manifest.components[name].settings).list_size
        system = cast(BaseSystem, load_system(path, threads=threads))
        pair = system.manifest.source, system.manifest.target
        if pair != ((manifest.source, manifest.target) if size else (manifest.target, manifest.source)):
            raise UserError(f"{path} translates {'-'.join(pair)}, which does not fit. Combine them again.")
        return Member(system, min(size, system.most_candidates), is_backward=not size)

    def translate_lines(self, lines: list[str], tokenized: bool) -> list[str]:
        if self._alone and not tokenized:
            return self._alone.translate_lines(lines, False)
        return super().translate_lines(lines, tokenized)

    def nbest_lines(self, lines: list[str], size: int, tokenized: bool) -> list[list[Candidate]]:
        if self._alone and not tokenized:
            return self._alone.nbest_lines(lines, size, False)
        return super().nbest_lines(lines, size, tokenized)

    def search(self, segments: Sequence[Source], size: int) -> NBestLists:
        """Each hypothesis is one word: its whole text."""
        texts, sizes, features, scores = [], [], [], []
        for batch in shard_ranges(len(segments), _BATCH_SENTENCES):
            pool = self.combiner.pool([segments[at].tokens[0] for at in batch])
            quick_scores = pool.scores(self.settings.shortlist_weights)
            shortlist = self.combiner.shortlist(pool, quick_scores, max(size, self.settings.shortlist))
            best = shortlist.leading(shortlist.scores(self.manifest.weights), size)
            texts += best.texts
            sizes += np.diff(best.offsets).tolist()
            features.append(best.matrix(self.layout))
            scores.append(best.scores(self.manifest.weights))
        numbers: dict[str, int] = {}
        words = Ragged.from_rows([numbers.setdefault(text, len(numbers))] for text in texts)
        return NBestLists(
            offsets_of(sizes), words, list(numbers), np.vstack(features), np.concatenate(scores), self.layout
        )
