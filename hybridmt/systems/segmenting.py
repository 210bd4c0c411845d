"""What systems share: lines become segments, an engine translates those, and a wrapper joins them again."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from hybridmt.core.manifest import Manifest
from hybridmt.core.nbest import FeatureLayout, NBestLists
from hybridmt.core.protocols import Candidate, Source
from hybridmt.corpora.lines import MAX_LINE_BYTES
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import shard_ranges

_BATCH_HYPOTHESES, _BATCH_SEGMENTS = 100_000, 2_000  # whichever comes first bounds the memory


class Wrapper(Protocol):
    """A prepared line has `segments`, a list of Source, and whatever else its wrapper needs to restore it."""

    def prepare(self, lines: Iterable[str], tokenized: bool = False) -> list[Any]: ...

    def restore(self, prepared_line: Any, outputs: Sequence[Sequence[str]]) -> str: ...


class SegmentingSystem(ABC):
    folder: Path
    manifest: Manifest
    wrapper: Wrapper
    layout: FeatureLayout
    most_candidates: int

    @abstractmethod
    def search(self, segments: Sequence[Source], size: int) -> NBestLists:
        """Up to `size` translations of each segment."""

    @property
    def choice_size(self) -> int:
        """How many translations `choose` wants to see."""
        return 1

    def choose(self, lists: NBestLists) -> np.ndarray:
        """The hypothesis to give for each segment."""
        return lists.offsets[:-1]

    def translate(self, lines: Iterable[str], *, tokenized: bool = False) -> list[str]:
        """One line out for each line in. With `tokenized`, both are the engine's own tokens."""
        prepared = self._prepare(lines, tokenized)
        outputs = (
            lists.tokens(chosen)
            for lists in self._decode(prepared, self.choice_size)
            for chosen in self.choose(lists)
        )
        return [self.wrapper.restore(line, list(islice(outputs, len(line.segments)))) for line in prepared]

    def nbest(self, lines: Iterable[str], size: int, *, tokenized: bool = False) -> list[list[Candidate]]:
        """Up to `size` translations of each line, highest model score first."""
        if not 1 <= size <= self.most_candidates:
            raise UserError(f"An n-best list has 1 to {self.most_candidates:,} entries, not {size:,}.")
        prepared = self._prepare(lines, tokenized)
        segments = (
            (lists, lists.hypotheses(sentence))
            for lists in self._decode(prepared, size)
            for sentence in range(len(lists.offsets) - 1)
        )
        return [self._candidates(line, list(islice(segments, len(line.segments))), size) for line in prepared]

    def _prepare(self, lines: Iterable[str], tokenized: bool) -> list[Any]:
        if isinstance(lines, str):
            raise TypeError("Give a list of lines, such as [text], and not one string.")
        lines = list(lines)
        for number, line in enumerate(lines, start=1):
            if not isinstance(line, str):
                raise TypeError(f"Line {number} is {type(line).__name__}, not str.")
            if len(line) > MAX_LINE_BYTES:
                raise UserError(f"Line {number} is longer than 1 MB. Put each sentence on its own line.")
        return self.wrapper.prepare(lines, tokenized)

    def _decode(self, prepared: list[Any], size: int) -> Iterator[NBestLists]:
        segments = [segment for line in prepared for segment in line.segments]
        for batch in shard_ranges(len(segments), min(_BATCH_HYPOTHESES // size, _BATCH_SEGMENTS)):
            yield self.search(segments[batch.start : batch.stop], size)

    def _candidates(self, line: Any, segments: list[tuple[NBestLists, range]], size: int) -> list[Candidate]:
        """A line's n-best list. In a line of several segments, each entry departs from the best in one."""
        layout = self.layout
        tokens = [lists.tokens(rows[0]) for lists, rows in segments]
        features = sum((lists.features[rows[0]] for lists, rows in segments), np.zeros(layout.size))
        score = float(sum(lists.scores[rows[0]] for lists, rows in segments))
        detours = sorted(
            (float(lists.scores[rows[0]] - lists.scores[row]), number, row)
            for number, (lists, rows) in enumerate(segments)
            for row in rows[1:]
        )
        candidates = [Candidate(self.wrapper.restore(line, tokens), layout.name(features), score)]
        for loss, number, row in detours[: size - 1]:
            lists, rows = segments[number]
            text = self.wrapper.restore(line, [*tokens[:number], lists.tokens(row), *tokens[number + 1 :]])
            values = features - lists.features[rows[0]] + lists.features[row]
            candidates.append(Candidate(text, layout.name(values), score - loss))
        return candidates
