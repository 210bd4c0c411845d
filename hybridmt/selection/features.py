"""The n-grams of one text, and where they occur in another."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from hybridmt.corpora.ngrams import run_starts
from hybridmt.runtime.hashing import home_slot, mix, next_slot
from hybridmt.runtime.kernels import kernel
from hybridmt.selection.words import Text
from hybridmt.text.ragged import Ragged

_SLOTS_PER_FEATURE = 3


class Features(NamedTuple):
    """A hash table of n-grams. They are numbered from 0, shortest first."""

    keys: np.ndarray  # per slot: an n-gram's hash with the lowest bit set, or 0
    numbers: np.ndarray  # per slot
    orders: np.ndarray  # per feature: its number of words


def _distinct(values: np.ndarray) -> np.ndarray:
    values = np.sort(values)
    return values[run_starts(values)]


def _ngram_keys(words: Ragged, order: int) -> Iterator[np.ndarray]:
    """The distinct n-grams, for each n up to `order`."""
    places = np.arange(len(words.values))
    room = np.repeat(words.offsets[1:], words.lengths()) - places
    hashes: Any = np.zeros_like(places)
    for length in range(order):
        fits = room[places] > length
        places = places[fits]
        hashes = mix(hashes[fits], cast(Any, words.values[places + length]))
        yield _distinct(hashes | 1)


@kernel
def _fill(keys: np.ndarray, features: Features) -> None:
    for number in range(len(keys)):
        slot = home_slot(keys[number], len(features.keys))
        while features.keys[slot]:
            slot = next_slot(slot, len(features.keys))
        features.keys[slot], features.numbers[slot] = keys[number], number


def features_of(texts: Iterable[Text], order: int) -> Features:
    """The distinct n-grams of up to `order` words. None crosses the end of a line."""
    levels = [[np.empty(0, dtype=np.int64)] for _ in range(order)]
    for text in texts:
        for level, keys in zip(levels, _ngram_keys(text.words()[0], order), strict=True):
            level.append(keys)
    distinct = [_distinct(np.concatenate(level)) for level in levels]
    orders = np.repeat(np.arange(1, order + 1, dtype=np.int8), [len(keys) for keys in distinct])
    slots = _SLOTS_PER_FEATURE * len(orders) + 1
    features = Features(np.zeros(slots, dtype=np.int64), np.zeros(slots, dtype=np.int32), orders)
    _fill(np.concatenate(distinct), features)
    return features


@kernel
def _match(words: Ragged, features: Features, order: int, out: Ragged, counts: np.ndarray) -> None:
    keys, found = features.keys, 0
    for row in range(len(words.offsets) - 1):
        end = words.offsets[row + 1]
        for start in range(words.offsets[row], end):
            hashed = 0
            for place in range(start, min(start + order, end)):
                hashed = mix(hashed, words.values[place])
                slot = home_slot(hashed, len(keys))
                while keys[slot] != hashed | 1 and keys[slot]:
                    slot = next_slot(slot, len(keys))
                if not keys[slot]:
                    break  # and no longer n-gram starts with this one
                out.values[found] = features.numbers[slot]
                found += 1
        out.offsets[row + 1] = found
    for place in range(found):
        counts[out.values[place]] += 1


def match(words: Ragged, features: Features) -> tuple[Ragged, np.ndarray]:
    """Every occurrence of a feature in each row, and how often each feature occurs in all."""
    order = int(features.orders[-1]) if len(features.orders) else 0
    out = Ragged(np.empty(order * len(words.values), dtype=np.int32), np.zeros_like(words.offsets))
    counts = np.zeros(len(features.orders), dtype=np.int32)
    _match(words, features, order, out, counts)
    return Ragged(out.values[: out.offsets[-1]], out.offsets), counts
