"""An imported model's pieces, numbered so that our markers come first."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import sentencepiece

from hybridmt.nmt.pretrained.extra import require
from hybridmt.nmt.subwords import SPACE_MARK, UNKNOWN, Subwords
from hybridmt.runtime.errors import UserError
from hybridmt.text.vocabulary import PLACEHOLDERS

SOURCE, TARGET, TOKENIZER = "source.spm", "target.spm", "tokenizer.json"
_PIECES = "pieces.json"
_MARKERS = ("<pad>", "<unk>", "<s>", "</s>", "<back-translated>")

# What such a model copies in place of protected text. It must look like a name, and be rare in real text.
STAND_IN = "ZQ"
STAND_INS = tuple(f"{STAND_IN}{number}" for number in range(1, len(PLACEHOLDERS) + 1))
_AS_STAND_INS = dict(zip(map(ord, PLACEHOLDERS), STAND_INS, strict=True))
# Many models learnt from text in which these had been replaced.
_PLAIN_FORMS = dict(zip("„“”«»‚‘’‹›–—‐‑−", '"""""' + "'''''" + "-----", strict=True))


class _Tokenizer:
    """A tokenizer.json, behind the methods of a SentencePiece model."""

    def __init__(self, content: bytes) -> None:
        require("This system", "tokenizers")
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_buffer(content)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

    def encode(self, lines: list[str], **_: Any) -> list[list[str]]:
        return [self._tokenizer.encode(line, add_special_tokens=False).tokens for line in lines]

    def decode_pieces(self, pieces: list[str]) -> str:
        return self._tokenizer.decoder.decode(pieces)


class ImportedSubwords(Subwords):
    """Unlike ours, these cannot spell every text: what they lack becomes UNKNOWN."""

    def __init__(self, pieces: list[str | None], files: dict[str, bytes]) -> None:
        """A piece that is not text is None. `files` has TOKENIZER, or SOURCE and perhaps TARGET."""
        self._texts, self._files = pieces, files
        self.spellings = [piece or f"<special-{number}>" for number, piece in enumerate(pieces)]
        self.spellings[: len(_MARKERS)] = _MARKERS
        self._ids = {piece: number for number, piece in enumerate(pieces) if piece}
        splitters: dict[str, Any] = {
            name: _Tokenizer(content)
            if name == TOKENIZER
            else sentencepiece.SentencePieceProcessor(model_proto=content)
            for name, content in files.items()
        }
        source = splitters[TOKENIZER if TOKENIZER in files else SOURCE]
        self._splitters = source, splitters.get(TARGET, source)
        self._respellings = [_AS_STAND_INS | self._plain_forms(splitter) for splitter in self._splitters]

    def _plain_forms(self, splitter: Any) -> dict[int, str]:
        splits = zip(
            _PLAIN_FORMS, splitter.encode(list(_PLAIN_FORMS), out_type=str, num_threads=1), strict=True
        )
        return {ord(sign): _PLAIN_FORMS[sign] for sign, pieces in splits if UNKNOWN in self.ids(pieces)}

    @classmethod
    def load(cls, folder: Path) -> ImportedSubwords:
        names = [name for name in (SOURCE, TARGET, TOKENIZER) if (folder / name).is_file()]
        try:
            pieces = json.loads((folder / _PIECES).read_text(encoding="utf-8"))
            return cls(pieces, {name: (folder / name).read_bytes() for name in names})
        except (FileNotFoundError, RuntimeError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"{folder} is damaged. Copy or import the system again.") from error

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _PIECES).write_text(json.dumps(self._texts, ensure_ascii=False), encoding="utf-8")
        for name, content in self._files.items():
            (folder / name).write_bytes(content)

    def encode(self, lines: Iterable[str], threads: int = 1) -> list[list[int]]:
        return self._encode(0, lines, threads)

    def encode_targets(self, lines: Iterable[str], threads: int = 1) -> list[list[int]]:
        return self._encode(1, lines, threads)

    def _encode(self, side: int, lines: Iterable[str], threads: int) -> list[list[int]]:
        texts = [line.translate(self._respellings[side]) for line in lines]
        return list(map(self.ids, self._splitters[side].encode(texts, out_type=str, num_threads=threads)))

    def decode(self, ids: Sequence[int]) -> str:
        pieces = [text for piece in ids if (text := self._texts[piece])]
        text = self._splitters[1].decode_pieces(pieces) if pieces else ""
        return " ".join(text.replace(SPACE_MARK, " ").split())  # the mark stays in the source model's pieces
