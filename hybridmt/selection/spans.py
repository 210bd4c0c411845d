"""Text files as runs of lines that any process can read, found without decoding the text."""

import codecs
import io
import mmap
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from hybridmt.corpora.lines import MAX_LINE_BYTES, byte_blocks, open_bytes, read_lines
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import batches

SPAN_LINES = 100_000
LINE_FEED = ord("\n")
_BLOCK_BYTES = MAX_LINE_BYTES // 4


class Span(NamedTuple):
    """Whole lines of an uncompressed UTF-8 file."""

    path: Path
    start: int
    stop: int
    row_count: int
    origin: Path  # the file to name if the text is faulty

    def read(self) -> np.ndarray:
        """The bytes, with a line feed after the last line too."""
        data = np.empty(self.stop - self.start + 1, dtype=np.uint8)
        with self.path.open("rb") as file:
            file.seek(self.start)
            if file.readinto(data.data[:-1]) != len(data) - 1:
                refuse(self.origin)
        data[-1] = LINE_FEED
        return data[:-1] if data[-2] == LINE_FEED else data

    def lines(self, starts: np.ndarray, rows: np.ndarray) -> list[bytes]:
        """Some lines, without their ends. `starts` has the place of every line in `read()`, then its size."""
        places = zip(
            (starts[rows] + self.start).tolist(), (starts[rows + 1] + self.start).tolist(), strict=True
        )
        with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return [data[start : stop - 1].removesuffix(b"\r") for start, stop in places]


def refuse(path: Path) -> NoReturn:
    """Have the ordinary reader find the fault in a file, and name its line."""
    deque(read_lines(path), maxlen=0)
    raise UserError(f"{path} changed while it was being read. Run the command again.")


def _cut(blocks: Iterable[bytes], path: Path, origin: Path) -> Iterator[Span]:
    start = place = line_start = lines = 0
    for block in blocks:
        if not place and block.startswith(codecs.BOM_UTF8):
            start = line_start = len(codecs.BOM_UTF8)
        is_end = np.frombuffer(block, dtype=np.uint8) == LINE_FEED
        count = int(np.count_nonzero(is_end))
        if place + (block.find(b"\n") if count else len(block)) - line_start > MAX_LINE_BYTES + 1:
            refuse(origin)
        if lines + count >= SPAN_LINES:
            for end in np.flatnonzero(is_end)[SPAN_LINES - lines - 1 :: SPAN_LINES].tolist():
                yield Span(path, start, place + end + 1, SPAN_LINES, origin)
                start = place + end + 1
        if count:
            line_start = place + block.rfind(b"\n") + 1
        place, lines = place + len(block), (lines + count) % SPAN_LINES
    if start < place:
        yield Span(path, start, place, lines + (line_start < place), origin)


def _spool(blocks: Iterable[bytes], scratch: Path, origin: Path | None) -> list[Span]:
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:

        def copied(block: bytes) -> bytes:
            copy.write(block)
            return block

        return list(_cut(map(copied, blocks), Path(copy.name), origin or Path(copy.name)))


def line_spans(lines: Iterable[str], scratch: Path) -> list[Span]:
    """Spans of a copy in `scratch`."""
    whole = (line.replace("\n", " ") for line in lines)
    return _spool(("\n".join([*batch, ""]).encode() for batch in batches(whole, 2000)), scratch, None)


def file_spans(path: Path, encoding: str, scratch: Path) -> list[Span]:
    """Spans of the file itself or, if it is compressed or not UTF-8, of a copy in `scratch`."""
    next(read_lines(path, encoding), None)  # a wrong or unknown encoding shows at once
    if codecs.lookup(encoding).name != "utf-8":
        return line_spans(read_lines(path, encoding), scratch)
    with open_bytes(path) as file:
        blocks = byte_blocks(file, path, _BLOCK_BYTES)
        is_plain = isinstance(getattr(file, "raw", None), io.FileIO)
        return list(_cut(blocks, path, path)) if is_plain else _spool(blocks, scratch, path)


def line_count(spans: Sequence[Span]) -> int:
    return sum(span.row_count for span in spans)
