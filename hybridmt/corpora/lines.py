"""Bytes to lines. Only a line feed ends a line, and the text is otherwise left as it is."""

import codecs
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import IO, cast

from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import STANDARD_STREAM

MAX_LINE_BYTES = 1 << 20
BATCH_LINES = 10_000
# So small that a line within one block cannot pass the limit, in whichever encoding it comes.
_BLOCK_BYTES = MAX_LINE_BYTES // 4
# No codec yields a lone surrogate, so one can mark the place of bad bytes and tell us their line.
_UNDECODABLE = "\ud800"
codecs.register_error("hybridmt.mark", lambda error: (_UNDECODABLE, cast(UnicodeDecodeError, error).end))


class EncodingError(UserError):
    """A line is not in the encoding that it is read in."""

    line = 0


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # unlike the lookup below, this refuses codecs such as base64
        return codecs.getincrementaldecoder(encoding)("hybridmt.mark")
    except LookupError as error:
        raise UserError(f"{encoding!r} is not an encoding. Try utf-8, utf-16 or cp1252.") from error


@contextmanager
def reporting_damage(name: object) -> Iterator[None]:
    """For a block that does nothing but read from a file that may be compressed."""
    try:
        yield
    except Exception as error:  # each decompressor has error classes of its own
        raise UserError(f"{name} is cut short or damaged ({error}). Copy it again.") from error


def _text_blocks(stream: BufferedIOBase, name: str, encoding: str) -> Iterator[str]:
    decoder = _decoder(encoding)
    while True:
        with reporting_damage(name):
            block = stream.read1(_BLOCK_BYTES)
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError:  # UTF-16 without a byte order mark
            text = _UNDECODABLE
        if text:
            yield text
        if not block:
            return


def stream_batches(
    binary_stream: IO[bytes] | BufferedIOBase, name: str, encoding: str = "utf-8", most: int = BATCH_LINES
) -> Iterator[list[str]]:
    """Yield the whole lines that have arrived, up to `most` at a time, without waiting for more."""
    done, unfinished = 0, ""
    for number, text in enumerate(_text_blocks(cast(BufferedIOBase, binary_stream), name, encoding)):
        text = unfinished + text if number else text.removeprefix("\ufeff")
        if (fault := text.find(_UNDECODABLE)) >= 0:
            line = done + text.count("\n", 0, fault) + 1
            error = EncodingError(
                f"{name}, line {line}, is not {encoding.upper()}. "
                "Save it as UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
            )
            error.line = line
            raise error
        lines = (text.replace("\r\n", "\n") if "\r" in text else text).split("\n")
        if len(lines[0].encode()) > MAX_LINE_BYTES:
            raise UserError(
                f"{name}, line {done + 1}, is longer than 1 MB. Put each sentence on its own line."
            )
        unfinished = lines.pop()
        done += len(lines)
        for start in range(0, len(lines), most):
            yield lines[start : start + most]
    if unfinished:
        yield [unfinished.removesuffix("\r")]


def open_bytes(path: Path) -> AbstractContextManager[IO[bytes]]:
    """The content of a plain or compressed file. `-` is stdin."""
    if path == STANDARD_STREAM:
        return nullcontext(sys.stdin.buffer)
    from xopen import xopen

    try:
        return xopen(path, "rb", threads=0)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from error


def read_bytes(path: Path, most: int = -1) -> bytes:
    with open_bytes(path) as file, reporting_damage(path):
        return file.read(most)


def byte_blocks(file: IO[bytes], path: Path, size: int) -> Iterator[bytes]:
    """The content of what `open_bytes(path)` gave, `size` bytes at a time."""

    def read() -> bytes:
        with reporting_damage(path):
            return file.read(size)

    return iter(read, b"")


def file_batches(path: Path, encoding: str, most: int = BATCH_LINES) -> Iterator[list[str]]:
    with open_bytes(path) as file:
        yield from stream_batches(file, "The input" if path == STANDARD_STREAM else str(path), encoding, most)


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a plain or compressed file, without their line ends or a byte order mark."""
    return chain.from_iterable(file_batches(path, encoding))


def require_equal_lengths(first: object, first_count: int, second: object, second_count: int) -> None:
    """Refuse two files whose lines should correspond and cannot."""
    if first_count != second_count:
        raise UserError(
            f"{first} has {first_count} lines but {second} has {second_count}. "
            "Each line must match the same line of the other file."
        )
