"""Raw lines to a neural model's pieces, and back. Protected text travels as placeholders."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from hybridmt.core.protocols import Source
from hybridmt.nmt.settings import MAX_PIECES
from hybridmt.nmt.subwords import Subwords
from hybridmt.runtime.parallel import shard_ranges
from hybridmt.text.addresses import ADDRESS
from hybridmt.text.languages import Pair
from hybridmt.text.normalizing import normalize
from hybridmt.text.segments import split_text
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import PLACEHOLDERS

_ADDRESS = regex.compile(ADDRESS)
_ADDRESS_SIGN = re.compile(r"@|://|www\.", re.IGNORECASE)  # a quick test before the slow pattern
_PLACEHOLDER = re.compile(f"[{''.join(PLACEHOLDERS)}]")
_WRITTEN_WITHOUT_SPACES = ("zh", "yue", "ja")


def protect(text: str) -> tuple[str, dict[str, str]]:
    """The text with placeholders for its URLs and e-mail addresses, and what each one stands for."""
    originals: dict[str, str] = {}

    def stand_in(match: regex.Match[str]) -> str:
        if len(originals) == len(PLACEHOLDERS):
            return match[0]
        originals[PLACEHOLDERS[len(originals)]] = match[0]
        return PLACEHOLDERS[len(originals) - 1]

    return (_ADDRESS.sub(stand_in, text) if _ADDRESS_SIGN.search(text) else text), originals


def protect_pair(source: str, target: str) -> tuple[str, str]:
    """Both sides with the same placeholders, if the target has all of the source's addresses."""
    protected, originals = protect(source)
    if not all(original in target for original in originals.values()):
        return source, target
    for placeholder, original in originals.items():
        target = target.replace(original, placeholder, 1)
    return protected, target


def unprotect(text: str, originals: dict[str, str]) -> str:
    """Put each original back exactly once: at its placeholder, or at the end if the model dropped that."""
    waiting = dict(originals)
    text = _PLACEHOLDER.sub(lambda match: waiting.pop(match[0], ""), text)
    return " ".join([*text.split(), *waiting.values()])


class PieceLine(NamedTuple):
    segments: list[Source]
    originals: list[dict[str, str]]  # for each segment
    tokenized: bool = False
    literal: str = ""  # a line without words is its own translation


class PieceWrapper:
    def __init__(self, pair: Pair, subwords: Subwords, usual_pieces: int) -> None:
        """A line of over `usual_pieces` is split: a model cuts short what is longer than it has seen."""
        self.pair, self.subwords, self.usual_pieces = pair, subwords, usual_pieces

    def prepare(self, lines: Iterable[str], tokenized: bool = False) -> list[PieceLine]:
        texts = list(map(normalize, lines))
        if tokenized:
            return [PieceLine(_segments(text.split()), [], tokenized=True) for text in texts]
        return list(map(self._prepare, texts))

    def _pieces(self, text: str) -> list[str]:
        return self.subwords.pieces(*self.subwords.encode([text]))

    def _prepare(self, text: str) -> PieceLine:
        protected, originals = protect(text)
        if not any(map(str.isalpha, protected)):
            return PieceLine([], [], literal=text)
        pieces = self._pieces(protected)
        if len(pieces) <= self.usual_pieces:
            return PieceLine([Source(pieces)], [originals])
        line = PieceLine([], [])
        for part in split_text(
            text, Tokenizer(self.pair.source, split_hyphens=False), self.usual_pieces / len(pieces)
        ):
            protected, originals = protect(part)
            for segment in _segments(self._pieces(protected)):
                line.segments.append(segment)
                line.originals.append({key: originals[key] for key in originals if key in segment.tokens})
        return line

    def restore(self, prepared_line: PieceLine, outputs: Sequence[Sequence[str]]) -> str:
        if prepared_line.tokenized:
            return " ".join(piece for output in outputs for piece in output)
        texts = (self.subwords.decode(self.subwords.ids(output)) for output in outputs)
        space = "" if self.pair.target in _WRITTEN_WITHOUT_SPACES else " "
        return prepared_line.literal or space.join(
            filter(None, map(unprotect, texts, prepared_line.originals))
        )


def _segments(pieces: list[str]) -> list[Source]:
    return [Source(pieces[part.start : part.stop]) for part in shard_ranges(len(pieces), MAX_PIECES)]
