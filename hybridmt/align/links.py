"""Word links: packed into integers, written as `i-j`, and scored against gold links.

A corpus's links are a `Ragged` with a row per sentence pair. Each int32 value is
`source_position << 16 | target_position`, and rows are sorted.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import TypeVar

import numpy as np

from hybridmt.runtime.errors import UserError
from hybridmt.runtime.kernels import inlined
from hybridmt.text.ragged import Ragged

Positions = TypeVar("Positions", int, np.ndarray)

_POSITION_LIMIT = 1 << 15
_LINK = re.compile(r"([0-9]{1,5})-([0-9]{1,5})")


@inlined
def pack_link(source_position: Positions, target_position: Positions) -> Positions:
    return source_position << 16 | target_position


@inlined
def unpack_link(link: Positions) -> tuple[Positions, Positions]:
    """The source position and the target position."""
    return link >> 16, link & 0xFFFF


def format_links(links: Ragged) -> Iterator[str]:
    """A line of 0-based `i-j` links for each pair, without the line feed."""
    names = {link: "{}-{}".format(*unpack_link(link)) for link in np.unique(links.values).tolist()}
    for row in links.rows():
        yield " ".join([names[link] for link in row])


def parse_links(lines: Iterable[str]) -> Ragged:
    """Read lines of 0-based `i-j` links, in any order."""
    known: dict[str, int] = {}  # few links are distinct

    def parse_line(number: int, line: str) -> list[int]:
        texts = set(line.split())
        if not texts <= known.keys():
            known.update((text, _parse_link(text, number)) for text in line.split())
        return sorted(set(map(known.__getitem__, texts)))

    return Ragged.from_rows(starmap(parse_line, enumerate(lines, 1)))


def _parse_link(text: str, line_number: int) -> int:
    match = _LINK.fullmatch(text)
    if not match or max(int(match[1]), int(match[2])) >= _POSITION_LIMIT:
        raise UserError(
            f"Line {line_number} of the word links has {text[:20]!r}. "
            f"Write each link as i-j, with positions from 0 to {_POSITION_LIMIT - 1}."
        )
    return pack_link(int(match[1]), int(match[2]))


def alignment_error_rate(links: Ragged, sure: Ragged, possible: Ragged | None = None) -> float:
    """Och and Ney's error rate, from 0 to 100. Sure links count as possible too."""
    if {links.row_count, (possible or sure).row_count} != {sure.row_count}:
        raise ValueError("The links and the gold links must cover the same pairs.")
    found, required = _link_set(links), _link_set(sure)
    allowed = required | _link_set(possible or sure)
    if not found and not required:
        return 0.0
    return 100 * (1 - (len(found & required) + len(found & allowed)) / (len(found) + len(required)))


def _link_set(links: Ragged) -> set[tuple[int, int]]:
    return {(number, link) for number, row in enumerate(links.rows()) for link in row}
