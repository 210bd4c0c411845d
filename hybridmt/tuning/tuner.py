"""The tuning loop: decode the dev set, add to the pool, learn new weights, and keep the best ones."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np

from hybridmt.core.protocols import Engine, Source, Weights
from hybridmt.runtime.progress import log, progress
from hybridmt.tuning.expected_bleu import fit_expected_bleu
from hybridmt.tuning.pool import Pool
from hybridmt.tuning.pro import fit_ranker, sample_differences

Method = Literal["expected-bleu", "pro"]

# The list size and the share of the beam in the first iterations; the last entry holds from then on.
_SCHEDULE = ((25, 0.25), (50, 0.25), (100, 0.5))
_STEP = 0.5  # how far the weights move towards the new ones
_PATIENCE, _LEAST_GAIN = 3, 0.05
_LENGTH_SHIFTS = np.linspace(-0.16, 0.16, 33, dtype=np.float32)
_SMOOTHING = np.hanning(9)[1:-1]


class Tuned(NamedTuple):
    weights: dict[str, list[float]]
    history: list[float]  # BLEU on the dev set's tokens in each iteration; the weights are the best one's


def tune(
    engine: Engine,
    sources: Sequence[Source],
    references: Sequence[Sequence[str]],
    start: Weights,
    *,
    length_feature: str,
    fixed: Collection[str] = (),
    method: Method = "pro",
    iterations: int = 21,
    seed: int = 1,
    threads: int = 1,
) -> Tuned:
    """Tune all but the `fixed` features, until BLEU stops rising or `iterations` are done."""
    weights = best = {name: list(values) for name, values in start.items()}
    history: list[float] = []
    pool = None
    with progress("Tuning") as advance:
        for iteration in range(iterations):
            lists = engine.nbest(sources, weights, *_SCHEDULE[min(iteration, len(_SCHEDULE) - 1)])
            found = Pool.from_lists(lists, references, threads)
            history.append(found.corpus_bleu(lists.scores))
            log.info("Tuning, iteration %d: BLEU %.2f on the dev set's tokens", iteration + 1, history[-1])
            advance(1)
            if np.argmax(history) == iteration:
                best = weights
            if iteration + 1 == iterations or _has_converged(history):
                break
            layout = lists.layout
            free = ~layout.columns(*fixed)
            found = found.keep(_comparable_rows(found, ~free), free)
            pool = pool.merge(found) if pool else found
            vector = layout.flatten(weights)
            current = unit_weights(vector[free])
            if method == "pro":
                fitted = unit_weights(fit_ranker(sample_differences(pool, (seed, iteration), threads)))
            else:
                fitted = unit_weights(fit_expected_bleu(pool, current))
            blend = unit_weights(_STEP * fitted + (1 - _STEP) * current)
            if not (fitted.any() and blend.any()):
                log.warning(
                    "The dev set gives tuning nothing more to learn from. The best weights so far stay."
                )
                break
            vector[free] = fit_length(pool, blend, layout.columns(length_feature)[free])
            weights = layout.name(vector)
    return Tuned(best, history)


def _has_converged(history: list[float]) -> bool:
    earlier, recent = history[:-_PATIENCE], history[-_PATIENCE:]
    return len(earlier) >= len(_SCHEDULE) and max(recent) < max(earlier) + _LEAST_GAIN


def _comparable_rows(pool: Pool, fixed: np.ndarray) -> np.ndarray:
    """The rows whose fixed features equal their list's first row's: tuning cannot reorder the others."""
    values = pool.features[:, fixed]
    return (values == values[pool.offsets[:-1]][pool.sentences()]).all(axis=1)


def unit_weights(weights: np.ndarray) -> np.ndarray:
    """Scaled so that the absolute values add up to 1; all zeros where that cannot be done."""
    total = np.abs(weights).sum()
    return weights / total if 0 < total < np.inf else np.zeros_like(weights)


def fit_length(pool: Pool, weights: np.ndarray, length_column: np.ndarray) -> np.ndarray:
    """Set the length weight by corpus BLEU, whose brevity penalty no sentence-level gain can see."""
    scores, lengths = pool.scores(weights), pool.scores(length_column)
    curve = [pool.corpus_bleu(scores + shift * lengths) for shift in _LENGTH_SHIFTS]
    # The curve is flat near its top, where a single point would win by noise.
    margin = len(_SMOOTHING) // 2
    smoothed = zip(np.convolve(curve, _SMOOTHING, mode="valid"), _LENGTH_SHIFTS[margin:-margin], strict=True)
    _, shift = max(smoothed, key=lambda point: (point[0], -abs(point[1])))
    return unit_weights(weights + shift * length_column)
