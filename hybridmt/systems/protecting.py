"""The layer above an engine's wrapper that keeps addresses, tags and placeholders intact."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Protocol

from hybridmt.core.protocols import Source
from hybridmt.text.masking import Line, Part, split_line
from hybridmt.text.normalizing import normalize, without_controls
from hybridmt.text.placing import stand_in_pattern, tagged_spans
from hybridmt.text.protected import find_protected
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.unmasking import unmask, without_inventions


class Wrapper(Protocol):
    """A prepared line has `segments`, a list of Source, and whatever else its wrapper needs to restore it."""

    @property
    def stand_ins(self) -> Sequence[str]:
        """What the engine is to copy in place of protected text. They are found again in any case."""
        ...

    @property
    def reads_tags(self) -> bool:
        """Whether the engine has learnt where paired tags go. If not, it does not see them."""
        ...

    def prepare(self, lines: Iterable[str], tokenized: bool = False) -> list[Any]: ...

    def restore(self, prepared_line: Any, outputs: Sequence[Sequence[str]]) -> str: ...


class ProtectedLine(NamedTuple):
    segments: list[Source]
    prepared: list[Any]  # by the wrapper, for each part; a line without protected items is one part
    line: Line | None = None
    parts: Sequence[Part] = ()
    guides: Sequence[Sequence[str]] = ()  # for each part, the translations of its tagged spans
    plain: str = ""  # the line, if it has no protected items
    tokenized: bool = False

    def lone_segments(self) -> Iterator[tuple[int, "ProtectedLine"]]:
        """The segments that are a whole part: the number of each, and a line of just that part."""
        at = 0
        for part, prepared in zip(self.parts, self.prepared, strict=False):
            if len(prepared.segments) == 1:
                yield at, ProtectedLine(prepared.segments, [prepared], self.line, [part])
            at += len(prepared.segments)


class Protector:
    """Has a wrapper's `prepare` and `restore`. A line without protected items passes straight through."""

    def __init__(self, wrapper: Wrapper, language: str, translate: Callable[[list[str]], list[str]]) -> None:
        """`translate` is for the words between paired tags."""
        self.wrapper, self.language, self.translate = wrapper, language, translate

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.language, split_hyphens=False)

    def prepare(self, lines: Sequence[str], tokenized: bool = False) -> list[ProtectedLine]:
        wrapper = self.wrapper
        if tokenized:
            return [
                ProtectedLine(each.segments, [each], tokenized=True) for each in wrapper.prepare(lines, True)
            ]
        parsed = {
            at: Line.parse(line) for at, line in enumerate(lines) if find_protected(without_controls(line))
        }
        parts = {
            at: split_line(line, wrapper.stand_ins, wrapper.reads_tags, self.tokenizer)
            for at, line in parsed.items()
        }
        spans = {at: [tagged_spans(parsed[at], part) for part in parts[at]] for at in parts}
        phrases = list({span.text: 0 for line in spans.values() for part in line for span in part})
        guide = dict(zip(phrases, self.translate(phrases), strict=True)) if phrases else {}
        texts = (
            text
            for at, line in enumerate(lines)
            for text in ([p.masked for p in parts[at]] if at in parts else [line])
        )
        prepared = iter(wrapper.prepare(list(texts), False))

        def protected(at: int) -> ProtectedLine:
            if at not in parts:
                whole = next(prepared)
                return ProtectedLine(whole.segments, [whole], plain=lines[at])
            own = list(islice(prepared, len(parts[at])))
            segments = [segment for each in own for segment in each.segments]
            guides = [[guide[span.text] for span in part] for part in spans[at]]
            return ProtectedLine(segments, own, parsed[at], parts[at], guides)

        return list(map(protected, range(len(lines))))

    def faults(self, line: ProtectedLine, tokens: Sequence[str]) -> int:
        """How many stand-ins a translation of one of `lone_segments` has too few or too many."""
        text = self.wrapper.restore(line.prepared[0], [tokens]).lower()
        stand_ins = tuple(run.stand_in for run in line.parts[0].runs if run.stand_in)
        found = Counter(stand_in_pattern(stand_ins).findall(text))
        return sum(abs(found[stand_in.lower()] - 1) for stand_in in stand_ins)

    def restore(self, line: ProtectedLine, outputs: Sequence[Sequence[str]]) -> str:
        """The line's translation, from the engine's tokens for each of its segments."""
        remaining = iter(outputs)
        texts = [
            self.wrapper.restore(each, list(islice(remaining, len(each.segments)))) for each in line.prepared
        ]
        if line.line:
            return unmask(line.line, line.parts, texts, line.guides)
        if line.tokenized:
            return texts[0]
        # A weak model may write nothing, and an untranslated line is better than a lost one.
        return without_inventions(texts[0], line.plain) or normalize(line.plain)
