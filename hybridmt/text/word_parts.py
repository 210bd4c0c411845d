"""Reading a word as known words: a compound as its parts, and an inflected form as another of its stem.

As in Koehn and Knight (2003), common parts are preferred. What may change at the end of a word, or between
the parts of one, is learnt from the vocabulary, so nothing here belongs to one language.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import permutations
from typing import NamedTuple

COMMON = 50  # a word that training saw so often is as good a part as any
LONGEST_ENDING, _SHORTEST_STEM = 3, 4
_SHORTEST_PART, _SHORT_PART_COUNT = 3, 20  # parts so short turn up in many words by chance
_MOST_PARTS, _LONGEST_WORD = 4, 50
_PART_COSTS = [4.5 - 0.5 * math.log(max(count, 1)) for count in range(COMMON + 1)]
_FEWEST_STEMS, _LEAST_SHARE, _LEAST_LINK_SHARE = 5, 0.01, 0.25


class Change(NamedTuple):
    """Words that end in `old` often have a relative that ends in `new`."""

    old: str
    new: str
    share: float  # of the number of stems that the commonest change has

    @property
    def cost(self) -> float:
        return 1 - math.log(self.share)

    @property
    def links_parts(self) -> bool:
        """As in Arbeit-s-zeit and Schul(e)-hof."""
        return self.share >= _LEAST_LINK_SHARE and not (self.old and self.new) and len(self.new) < 2


class Reading(NamedTuple):
    cost: float
    parts: tuple[str, ...]


_NO_READING = Reading(math.inf, ())
_Changes = dict[str, list[tuple[str, float]]]  # by the old ending: each new one and its cost


def learn_changes(words: Iterable[str]) -> list[Change]:
    endings = defaultdict(list)
    for word in words:
        for cut in range(max(len(word) - LONGEST_ENDING, _SHORTEST_STEM), len(word) + 1):
            endings[word[:cut]].append(word[cut:])
    stems = Counter(
        (old, new)
        for found in endings.values()
        if len(found) > 1
        for old, new in permutations(found, 2)
        if old[:1] != new[:1]  # or else the stem is longer
    )
    most = max(stems.values(), default=0)
    least = max(_FEWEST_STEMS, _LEAST_SHARE * most)
    return [Change(*pair, round(count / most, 4)) for pair, count in sorted(stems.items()) if count >= least]


def _by_old_ending(changes: Iterable[Change]) -> _Changes:
    found: _Changes = {}
    for change in changes:
        found.setdefault(change.old, []).append((change.new, change.cost))
    return found


def _spellings(text: str, changes: _Changes) -> Iterator[tuple[str, float, int]]:
    """The text as it is and with each other ending, at what cost, and the last place for a part to start."""
    yield text, 0.0, len(text) - _SHORTEST_PART
    if changes:
        for cut in range(max(len(text) - LONGEST_ENDING, _SHORTEST_STEM), len(text) + 1):
            for new, cost in changes.get(text[cut:], ()):
                yield text[:cut] + new, cost, cut - _SHORTEST_STEM


class WordParts:
    """`counts` has the words that may be parts, in lower case, with their counts up to COMMON."""

    def __init__(self, counts: Mapping[str, int], changes: Iterable[Change]) -> None:
        self._costs = {
            word: _PART_COSTS[count]
            for word, count in counts.items()
            if count >= _SHORT_PART_COUNT or len(word) > _SHORTEST_PART
        }
        changes = list(changes)
        self._endings = _by_old_ending(changes)
        self._links = _by_old_ending(change for change in changes if change.links_parts)

    def read(self, word: str, may_be_last: Callable[[str], bool], *, inflected: bool) -> Reading:
        """The cheapest reading of a word in lower case. With `inflected`, its ending may change too."""
        if len(word) > _LONGEST_WORD:
            return _NO_READING
        return self._read(word, self._endings if inflected else {}, _MOST_PARTS, may_be_last)

    def _read(self, text: str, changes: _Changes, most: int, may_be_last: Callable[[str], bool]) -> Reading:
        best, costs = _NO_READING, self._costs
        for spelling, change_cost, last_start in _spellings(text, changes):
            for start in (0, *range(_SHORTEST_PART, last_start + 1)) if most > 1 else (0,):
                if (part := spelling[start:]) not in costs or not may_be_last(part):
                    continue
                cost = change_cost + costs[part]
                if not start:
                    best = min(best, Reading(cost, (part,)))
                elif cost + _PART_COSTS[-1] < best.cost:
                    before = self._read(text[:start], self._links, most - 1, bool)
                    best = min(best, Reading(cost + before.cost, (*before.parts, part)))
        return best
