"""Which training pairs to drop, and why."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hybridmt.runtime.parallel import shard_ranges
from hybridmt.text.ragged import Ragged

MAX_RATIO = 9
LEAKED = "also in the dev or test data"
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def _mix(values: np.ndarray) -> np.ndarray:
    for _ in range(2):
        values *= _MULTIPLIER
        values ^= values >> np.uint64(32)
    return values


def row_hashes(text: Ragged) -> np.ndarray:
    """A 64-bit hash of each row's ids and their order."""
    return np.concatenate(
        [np.empty(0, np.uint64), *(_hashes(text.span(rows)) for rows in shard_ranges(text.row_count, 5000))]
    )


def _hashes(text: Ragged) -> np.ndarray:
    places = np.arange(1, len(text.values) + 1) - np.repeat(text.offsets[:-1], text.lengths())
    sums = np.zeros(len(text.values) + 1, dtype=np.uint64)
    np.cumsum(_mix(((places << 32) | text.values).view(np.uint64)), out=sums[1:])
    return np.diff(sums[text.offsets])


def without_rows(text: Ragged, unwanted: np.ndarray) -> Ragged:
    """`text` without its blank rows and those whose hashes are `unwanted`."""
    return text.take(np.flatnonzero((text.lengths() > 0) & ~np.isin(row_hashes(text), unwanted)))


class Sketch(NamedTuple):
    """All that cleaning needs to know of a text's rows."""

    hashes: np.ndarray
    lengths: np.ndarray


def sketch(blocks: Iterable[Ragged]) -> Sketch:
    parts = [(row_hashes(block), block.lengths().astype(np.int32)) for block in blocks]
    empty = np.empty(0, np.uint64), np.empty(0, np.int32)
    return Sketch(*map(np.concatenate, zip(empty, *parts, strict=True)))


class Cleaning(NamedTuple):
    kept: np.ndarray  # the numbers of the pairs to train on
    target_only: np.ndarray  # of dropped pairs whose target is still good text for a language model
    dropped: dict[str, int]


def clean_pairs(source: Sketch, target: Sketch, training_count: int, max_length: int) -> Cleaning:
    """Judge the first `training_count` pairs. Those after them are the dev and test pairs."""
    hashes, held_out = np.split(_mix(source.hashes.copy()) + target.hashes, [training_count])
    lengths = np.stack([source.lengths, target.lengths])[:, :training_count]
    shorter, longer = lengths.min(axis=0), lengths.max(axis=0)
    repeated = np.ones(training_count, dtype=bool)
    repeated[np.unique(hashes, return_index=True)[1]] = False
    leaked = np.isin(hashes, held_out)
    faults = {
        "empty on one side or both": shorter == 0,
        LEAKED: leaked,
        f"longer than {max_length} tokens": longer > max_length,
        f"one side over {MAX_RATIO} times as long as the other": longer > MAX_RATIO * shorter,
        "duplicate of an earlier pair": repeated,
    }
    kept, dropped = np.ones(training_count, dtype=bool), {}
    for reason, faulty in faults.items():
        if count := int((kept & faulty).sum()):
            dropped[reason] = count
        kept &= ~faulty
    is_reference = np.isin(target.hashes[:training_count], target.hashes[training_count:])
    target_only = ~kept & ~repeated & ~is_reference & (lengths[1] > 0)
    return Cleaning(np.flatnonzero(kept), np.flatnonzero(target_only), dropped)
