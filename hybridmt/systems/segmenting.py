"""What systems share: lines become segments, an engine translates those, and a wrapper joins them again."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice

import numpy as np

from hybridmt.core.nbest import FeatureLayout, NBestLists
from hybridmt.core.protocols import Candidate, Source
from hybridmt.runtime.parallel import shard_ranges
from hybridmt.systems.base import BaseSystem
from hybridmt.systems.protecting import ProtectedLine, Protector, Wrapper
from hybridmt.text.masked_pairs import mask_pair
from hybridmt.text.normalizing import normalize

_BATCH_HYPOTHESES, _BATCH_SEGMENTS = 100_000, 2_000  # whichever comes first bounds the memory


class SegmentingSystem(BaseSystem):
    wrapper: Wrapper
    layout: FeatureLayout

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

    @cached_property
    def protector(self) -> Protector:
        return Protector(self.wrapper, self.manifest.source, lambda lines: self.translate_lines(lines, False))

    def mask_pair(self, source: str, target: str) -> tuple[str, str]:
        """A raw pair as the wrapper must get it if the engine's models are to score it."""
        source, target = mask_pair(source, target, self.wrapper.stand_ins, self.wrapper.reads_tags)
        return normalize(source), normalize(target)

    def translate_lines(self, lines: list[str], tokenized: bool) -> list[str]:
        """A segment is what the engine translates at once: usually the whole line, and part of a long one."""
        prepared = self.protector.prepare(lines, tokenized)
        chosen = (
            lists.tokens(row)
            for lists in self._search_in_batches(prepared, self.choice_size)
            for row in self.choose(lists)
        )
        outputs = [list(islice(chosen, len(line.segments))) for line in prepared]
        self._recover_stand_ins(prepared, outputs)
        return list(map(self.protector.restore, prepared, outputs))

    def _recover_stand_ins(self, prepared: list[ProtectedLine], outputs: list[list[list[str]]]) -> None:
        """Where a translation loses or repeats a stand-in, take the best one that does so least."""
        faulty = [
            (outputs[number], at, part)
            for number, line in enumerate(prepared)
            for at, part in line.lone_segments()
            if self.protector.faults(part, outputs[number][at])
        ]
        found = self._hypotheses([part for _, _, part in faulty], self.second_look)
        for (line, at, part), (lists, rows) in zip(faulty, found, strict=True):
            line[at] = min([line[at], *map(lists.tokens, rows)], key=partial(self.protector.faults, part))

    def nbest_lines(self, lines: list[str], size: int, tokenized: bool) -> list[list[Candidate]]:
        prepared = self.protector.prepare(lines, tokenized)
        segments = self._hypotheses(prepared, size)
        return [self._candidates(line, list(islice(segments, len(line.segments))), size) for line in prepared]

    def _hypotheses(self, prepared: list[ProtectedLine], size: int) -> Iterator[tuple[NBestLists, range]]:
        for lists in self._search_in_batches(prepared, size):
            yield from ((lists, lists.hypotheses(sentence)) for sentence in range(len(lists.offsets) - 1))

    def _search_in_batches(self, prepared: list[ProtectedLine], size: int) -> Iterator[NBestLists]:
        segments = [segment for line in prepared for segment in line.segments]
        for batch in shard_ranges(len(segments), min(_BATCH_HYPOTHESES // size, _BATCH_SEGMENTS)):
            yield self.search(segments[batch.start : batch.stop], size)

    def _candidates(
        self, line: ProtectedLine, segments: list[tuple[NBestLists, range]], size: int
    ) -> list[Candidate]:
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
        candidates = [Candidate(self.protector.restore(line, tokens), layout.name(features), score)]
        for loss, number, row in detours[: size - 1]:
            lists, rows = segments[number]
            text = self.protector.restore(line, [*tokens[:number], lists.tokens(row), *tokens[number + 1 :]])
            values = features - lists.features[rows[0]] + lists.features[row]
            candidates.append(Candidate(text, layout.name(values), score - loss))
        return candidates
