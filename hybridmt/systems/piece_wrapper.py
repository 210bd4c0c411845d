"""Raw lines to a neural model's pieces, and back."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hybridmt.core.protocols import Source
from hybridmt.nmt.settings import MAX_PIECES
from hybridmt.nmt.subwords import Subwords
from hybridmt.runtime.parallel import shard_ranges
from hybridmt.text.languages import Pair
from hybridmt.text.masking import NUMBER_STAND_INS
from hybridmt.text.normalizing import normalize
from hybridmt.text.segments import join_sentences, split_text
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import PLACEHOLDERS


class PieceLine(NamedTuple):
    segments: list[Source]
    tokenized: bool = False
    literal: str = ""  # a line without words is its own translation


class PieceWrapper:
    def __init__(
        self, pair: Pair, subwords: Subwords, usual_pieces: int, reads_tags: bool | None = None
    ) -> None:
        """A line of over `usual_pieces` is split: a model cuts short what is longer than it has seen.

        `reads_tags` is None for a model that has seen PLACEHOLDERS only at the ends of sentences. It would
        stop at one, and so gets numbers.
        """
        self.pair, self.subwords, self.usual_pieces = pair, subwords, usual_pieces
        self.stand_ins = NUMBER_STAND_INS if reads_tags is None else PLACEHOLDERS
        self.reads_tags = bool(reads_tags)

    def prepare(self, lines: Iterable[str], tokenized: bool = False) -> list[PieceLine]:
        texts = list(map(normalize, lines))
        if tokenized:
            return [PieceLine(_segments(text.split()), tokenized=True) for text in texts]
        return list(map(self._prepare, texts, map(self.subwords.pieces, self.subwords.encode(texts))))

    def _pieces(self, text: str) -> list[str]:
        return self.subwords.pieces(*self.subwords.encode([text]))

    def _prepare(self, text: str, pieces: list[str]) -> PieceLine:
        if not any(map(str.isalpha, text)):
            return PieceLine([], literal=text)
        if len(pieces) <= self.usual_pieces:
            return PieceLine([Source(pieces)])
        parts = split_text(
            text, Tokenizer(self.pair.source, split_hyphens=False), self.usual_pieces / len(pieces)
        )
        return PieceLine([segment for part in parts for segment in _segments(self._pieces(part))])

    def restore(self, prepared_line: PieceLine, outputs: Sequence[Sequence[str]]) -> str:
        if prepared_line.tokenized:
            return " ".join(piece for output in outputs for piece in output)
        texts = (self.subwords.decode(self.subwords.ids(output)) for output in outputs)
        return prepared_line.literal or join_sentences(texts, self.pair.target)


def _segments(pieces: list[str]) -> list[Source]:
    return [Source(pieces[part.start : part.stop]) for part in shard_ranges(len(pieces), MAX_PIECES)]
