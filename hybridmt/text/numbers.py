"""Numbers between languages that swap the decimal mark and the one that groups digits."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator

_SWAP = str.maketrans(".,", ",.")
_FEWEST_SWAPS = 3
# More groups than two must end round, or they may be an IP address.
_GROUPED = r"[1-9]\d{{0,2}}(?:(?:[{0}]\d{{3}}){{1,2}}|(?:[{0}]\d{{3}})+[{0}]000)(?:[{1}]\d{{1,2}})?"
_SHAPES = {
    "decimal comma": r"(?:0|[1-9]\d*),\d+",
    "decimal point": r"(?:0|[1-9]\d*)\.\d+",
    "grouped by points": _GROUPED.format(".", ","),
    "grouped by commas": _GROUPED.format(",", "."),
}
# Where the comma is the decimal mark, 1,234 does not show that it groups digits too.
_LOOKALIKES = {"decimal comma": "grouped by commas", "decimal point": "grouped by points"}
_is_label = re.compile(
    r"(?i)§+|v\.?|ver\.|n[or]\.|fig\.|\w*(?:version|nummer)|release|build|section|chapter|figure|table"
).fullmatch


def _shapes(word: str) -> Iterator[str]:
    """The last is the likeliest."""
    if word[0].isdigit() and not word.isdigit():
        yield from (shape for shape, pattern in _SHAPES.items() if re.fullmatch(pattern, word, re.ASCII))


def learn_swapped_shapes(source_words: Iterable[str], target_words: Container[str]) -> list[str]:
    """The shapes of number that the target side more often writes with the marks swapped than as they are."""
    votes: Counter[str] = Counter()
    for word in source_words:
        for shape in list(_shapes(word))[-1:]:
            votes[shape] += (word.translate(_SWAP) in target_words) - (word in target_words)
    swapped = {shape for shape in votes if votes[shape] >= _FEWEST_SWAPS}
    return sorted(swapped - {_LOOKALIKES.get(shape) for shape in swapped})


def with_target_marks(word: str, swapped_shapes: Container[str]) -> str:
    return word.translate(_SWAP) if any(shape in swapped_shapes for shape in _shapes(word)) else word


def names_something(before: str, number: str) -> bool:
    """As in version 10.123 and Python 3.11: after the truecased word `before`, it is no quantity."""
    return bool(_is_label(before)) or (
        before != before.lower() and list(_shapes(number)) == ["decimal point"]
    )
