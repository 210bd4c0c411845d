"""Lines of a model file as bytes, whose `split` cuts at ASCII spaces only, as other toolkits do."""

import codecs
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from hybridmt.corpora.lines import MAX_LINE_BYTES, byte_blocks, open_bytes
from hybridmt.runtime.errors import UserError


def byte_line_blocks(path: Path) -> Iterator[list[bytes]]:
    """Yield about a megabyte of lines at a time, without line feeds or a byte order mark."""
    with open_bytes(path) as file:
        blocks, unfinished = byte_blocks(file, path, MAX_LINE_BYTES), b""
        for block in chain([next(blocks, b"").removeprefix(codecs.BOM_UTF8)], blocks):
            *lines, unfinished = (unfinished + block).split(b"\n")
            if len(unfinished) > MAX_LINE_BYTES:
                raise UserError(f"{path} has a line longer than 1 MB. Give the model's text file.")
            if lines:
                yield lines
        if unfinished:
            yield unfinished.splitlines()  # more than one if the lines end in carriage returns only


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line of a UTF-8 file with its number from 1, and without the spaces around it."""
    lines = (line for block in byte_line_blocks(path) for line in block)
    for number, line in enumerate(lines, start=1):
        try:
            yield number, line.strip().decode()
        except UnicodeDecodeError as error:
            raise UserError(f"{path}, line {number}, is not UTF-8. Save the file as UTF-8.") from error
