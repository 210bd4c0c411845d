"""How well the words of each side are accounted for by the other side.

A missing translation counts as far as the lexicon expected to find one, so rare words cost nothing.
"""

import numpy as np

from hybridmt.filtering.lexicon import Evidence, Lexicon
from hybridmt.runtime.parallel import thread_map
from hybridmt.text.ragged import Ragged

_SHARD_CELLS = 1 << 18


def worst_stretches(costs: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's greatest sum of consecutive costs: anywhere, from its start, and up to its end."""
    starts, lengths = offsets[:-1], np.diff(offsets)
    after = np.cumsum(costs)
    before = after - costs
    # Each row is moved below all earlier ones, so that one running minimum serves them all.
    drop = np.repeat(np.arange(len(starts)), lengths) * (np.ptp(before) + 1)
    ending_here = after - (np.minimum.accumulate(before - drop) + drop)
    anywhere = np.maximum.reduceat(ending_here, starts)
    from_start = np.maximum.reduceat(after, starts) - before[starts]
    return anywhere.clip(0), from_start.clip(0), ending_here[offsets[1:] - 1].clip(0)


def _side_faults(text: Ragged, evidence: Evidence) -> list[np.ndarray]:
    def total(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, text.offsets[:-1])

    found, surprise, expected = evidence
    at_stake, lengths = -np.log(1 - 0.95 * expected), text.lengths()
    missed = (1 - found) * at_stake
    judged = total(np.maximum(expected, found)) + 1
    faults = [
        -total(surprise) / judged,
        -total(found * surprise) / judged,
        -np.log1p(total(found * surprise)),
        -total(found) / judged,
        total(missed) / (total(at_stake) + 1),
        total(missed) / np.sqrt(lengths),
    ]
    for costs in (missed - found, (1 - found) * np.sqrt(expected) - found):
        faults += [np.sqrt(worst / np.sqrt(lengths)) for worst in worst_stretches(costs, text.offsets)]
    return faults


def coverage_faults(lexicon: Lexicon, source: Ragged, target: Ragged, threads: int) -> np.ndarray:
    """[pair, measure], where higher is worse. There must be a pair, and no sentence may be empty."""

    def measure(rows: range) -> np.ndarray:
        texts = source.span(rows), target.span(rows)
        sides = map(_side_faults, texts, lexicon.examine(*texts))
        return np.column_stack([fault for faults in sides for fault in faults]).astype(np.float32)

    cells = np.cumsum(source.lengths() * target.lengths())
    firsts = np.unique(cells // _SHARD_CELLS, return_index=True)[1].tolist()
    return np.concatenate(list(thread_map(measure, map(range, firsts, [*firsts[1:], len(cells)]), threads)))
