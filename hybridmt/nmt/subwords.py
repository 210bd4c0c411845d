"""One SentencePiece vocabulary for both languages. With byte fallback, no text is unknown."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import sentencepiece

from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import log
from hybridmt.text.vocabulary import PLACEHOLDERS

PAD, UNKNOWN, START, END, BACK_TRANSLATED = range(5)
NEVER_WRITTEN = (PAD, UNKNOWN, START, BACK_TRANSLATED)
FILE = "subwords.model"

_FIXED_PIECES = 5 + len(PLACEHOLDERS) + 256
_MOST_LINES = 2_000_000
# SentencePiece spells a space as U+2581, so that character travels as a noncharacter.
SPACE_MARK, _STAND_IN = "▁", "\ufffe"


class Subwords:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        self.spellings: list[str] = self._processor.id_to_piece(list(range(self._processor.get_piece_size())))
        self._ids = {piece: number for number, piece in enumerate(self.spellings) if number > BACK_TRANSLATED}

    @classmethod
    def learn(cls, lines: Sequence[str], size: int) -> Subwords:
        """Learn up to `size` pieces from normalised text, by byte-pair encoding."""
        lines = [line.replace(SPACE_MARK, _STAND_IN) for line in lines[:: len(lines) // _MOST_LINES + 1]]
        size = max(size, _FIXED_PIECES + len(set().union(*lines)) + 1)
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,
            character_coverage=0.9999,
            split_digits=True,
            normalization_rule_name="identity",
            max_sentence_length=1 << 16,
            pad_id=PAD,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            control_symbols=["<back-translated>"],
            user_defined_symbols=list(PLACEHOLDERS),
            num_threads=1,
            minloglevel=2,
        )
        subwords = cls(model.getvalue())
        if len(subwords) < size:
            log.info("The text has too few pieces for a vocabulary of %d, so it has %d.", size, len(subwords))
        return subwords

    @classmethod
    def load(cls, folder: Path) -> Subwords:
        try:
            return cls((folder / FILE).read_bytes())
        except (FileNotFoundError, RuntimeError, UnicodeError) as error:
            raise UserError(f"{folder / FILE} is damaged. Copy or build the system again.") from error

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / FILE).write_bytes(self.model)

    def __len__(self) -> int:
        return len(self.spellings)

    def encode(self, lines: Iterable[str], threads: int = 1) -> list[list[int]]:
        """Each line's pieces, without END."""
        return self._processor.encode(
            [line.replace(SPACE_MARK, _STAND_IN) for line in lines], num_threads=threads
        )

    def encode_targets(self, lines: Iterable[str], threads: int = 1) -> list[list[int]]:
        return self.encode(lines, threads)

    def decode(self, ids: Sequence[int]) -> str:
        # Bytes can spell a line feed, and a line must stay one line.
        return " ".join(self._processor.decode(list(ids)).replace(_STAND_IN, SPACE_MARK).split())

    def pieces(self, ids: Iterable[int]) -> list[str]:
        return [self.spellings[piece] for piece in ids]

    def ids(self, pieces: Iterable[str]) -> list[int]:
        return [self._ids.get(piece, UNKNOWN) for piece in pieces]
