"""Which training pairs to drop, and why."""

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


def without_rows(text: Ragged, unwanted: Ragged) -> Ragged:
    """`text` without its blank rows and those that are in `unwanted`."""
    return text.take(np.flatnonzero((text.lengths() > 0) & ~np.isin(row_hashes(text), row_hashes(unwanted))))


class Cleaning(NamedTuple):
    kept: np.ndarray  # the numbers of the pairs to train on
    target_only: np.ndarray  # of dropped pairs whose target is still good text for a language model
    dropped: dict[str, int]


def clean_pairs(source: Ragged, target: Ragged, training_count: int, max_length: int) -> Cleaning:
    """Judge the first `training_count` pairs. Those after them are the dev and test pairs."""
    target_hashes = row_hashes(target)
    hashes, held_out = np.split(_mix(row_hashes(source)) + target_hashes, [training_count])
    lengths = np.stack([source.lengths(), target.lengths()])[:, :training_count]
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
    is_reference = np.isin(target_hashes[:training_count], target_hashes[training_count:])
    target_only = ~kept & ~repeated & ~is_reference & (lengths[1] > 0)
    return Cleaning(np.flatnonzero(kept), np.flatnonzero(target_only), dropped)
