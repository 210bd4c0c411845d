"""Stored lines to stored ids, for the commands that take text as it is: no line is dropped or recased."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from hybridmt.core.stored_rows import RaggedWriter, StoredLines
from hybridmt.recipes.prepare_reading import map_text_shards, stored_size, text_shards
from hybridmt.text.encoding import Encoded, encode_apart
from hybridmt.text.ragged import Ragged
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import Vocabulary


class StoredText(NamedTuple):
    parts: Sequence[StoredLines]
    tokenizer: Tokenizer | None
    vocabulary: Vocabulary  # its new words are added here


def encode_stored(
    folder: Path, texts: Mapping[str, StoredText], threads: int, check: Callable[[int], None] = lambda _: None
) -> list[Ragged]:
    """Store each text's ids under its name. `check` hears how many tokens and lines there are so far."""
    shards = (
        (name, shard.target, text.tokenizer)
        for name, text in texts.items()
        for part in text.parts
        for shard in text_shards(part)
    )
    size, tokens = sum(stored_size(part) for text in texts.values() for part in text.parts), 0
    with ExitStack() as files:
        writers = {name: files.enter_context(RaggedWriter(folder, name)) for name in texts}
        for name, encoded in map_text_shards(_encode, shards, size, threads):
            writers[name].append(encoded.numbered_by(texts[name].vocabulary))
            check(tokens := tokens + len(encoded.rows.values) + encoded.rows.row_count)
    return [writer.stored() for writer in writers.values()]


def _encode(shard: tuple[str, bytes, Tokenizer | None]) -> tuple[str, Encoded]:
    name, text, tokenizer = shard
    return name, encode_apart(text.decode().split("\n")[:-1], tokenizer)
