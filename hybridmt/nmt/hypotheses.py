"""What both searches, torch's and CTranslate2's, return."""

from typing import NamedTuple, TypeVar

Length = TypeVar("Length")


class Hypothesis(NamedTuple):
    pieces: list[int]
    score: float  # the log probability per piece, END included


def length_limit(source_length: Length) -> Length:
    """The most pieces that a translation may have."""
    return 3 * source_length + 10  # type: ignore[operator, return-value]
