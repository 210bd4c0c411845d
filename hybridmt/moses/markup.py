"""A sentence as the decoder reads it: escaped, with its forced spans marked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hybridmt.core.protocols import ForcedSpan, Source
from hybridmt.moses.escaping import escape, escape_markup
from hybridmt.moses.model import USUAL_LONGEST_PHRASE, MosesModel
from hybridmt.smt.features.word_classes import UNKNOWN_FACTOR


class InputLine(NamedTuple):
    text: str
    words: list[str]  # those that the decoder looks up
    stand_ins: dict[str, tuple[str, ...]]  # words that it will copy, and the tokens to put in their place


def _pieces(source: Source) -> Iterator[tuple[Sequence[str], ForcedSpan | None]]:
    done = 0
    for span in sorted(source.forced):
        yield source.tokens[done : span.start], None
        yield source.tokens[span.start : span.end], span
        done = span.end
    yield source.tokens[done:], None


def copied(source: Source) -> list[str]:
    """The source's own tokens, with each forced span's target in its place."""
    return [token for tokens, span in _pieces(source) for token in (span.target if span else tokens)]


class Markup:
    """Writes input for a decoder that runs with `-xml-input exclusive`."""

    def __init__(
        self, *, escaped: bool = True, longest_tagged: int = USUAL_LONGEST_PHRASE, extra_factors: int = 0
    ) -> None:
        self._factors = f"|{UNKNOWN_FACTOR}" * extra_factors  # the decoder crashes where one is missing
        self._escape, self._longest_tagged = escape if escaped else escape_markup, longest_tagged

    @classmethod
    def of(cls, model: MosesModel) -> "Markup":
        lengths = model.options.get("max-phrase-length") or [str(USUAL_LONGEST_PHRASE)]
        return cls(
            escaped=model.escaped,
            longest_tagged=int(lengths[0]) if model.takes_tags else 0,
            extra_factors=model.extra_factors,
        )

    def line(self, source: Source) -> InputLine:
        """A forced span becomes a tag, which lets the language model see its target, or else a stand-in."""
        parts: list[str] = []
        words: list[str] = []
        stand_ins = {}
        for tokens, span in _pieces(source):
            shown = written = [self._escape(token) for token in tokens]
            if span:
                target = " ".join(self._escape(token) + self._factors for token in span.target)
                if target and '"' not in target and len(tokens) <= self._longest_tagged:
                    # The space keeps a final backslash from escaping the quotation mark.
                    written = [f'<x translation="{target} ">', *shown, "</x>"]
                else:
                    # No escaped text looks like this, and -drop-unknown spares words with a digit.
                    shown = written = [f"&span{span.start};"]
                    stand_ins[shown[0]] = span.target
            parts += written
            words += shown
        return InputLine(" ".join(parts), words, stand_ins)
