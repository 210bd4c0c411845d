"""`filter`: score the pairs of a noisy corpus by what a clean one teaches, and keep the best."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hybridmt.core.arrays import load_array, save_array
from hybridmt.filtering.corruption import of_like_length
from hybridmt.filtering.ranking import CLEAN_LOSS, rank_pairs
from hybridmt.filtering.scores import PairScores
from hybridmt.filtering.surface import Lines
from hybridmt.recipes.nmt_data import Part
from hybridmt.runtime.steps import StepCache, digest_json
from hybridmt.text.languages import Pair

if TYPE_CHECKING:
    from hybridmt.recipes.nmt_steps import Workshop

_VERSION = 1


def _lines(part: Part) -> Lines:
    return Lines(part.source, part.target)


def _cached(cache: StepCache, inputs: dict[str, Any], rank: Callable[[], PairScores]) -> PairScores:
    def work(folder: Path) -> None:
        rank().save(folder)

    return PairScores.load(cache.run("filter", _VERSION, inputs, work).folder)


def alignment_scores(
    cache: StepCache, pair: Pair, clean: Part, noisy: Part, threads: int, *, adapt: bool = True
) -> PairScores:
    """The rules, then the word aligner's evidence. Without `adapt`, no word is learnt from noisy pairs."""
    inputs = {"pair": pair, "text": digest_json([_lines(clean), _lines(noisy)]), "adapt": adapt}
    return _cached(
        cache, inputs, lambda: rank_pairs(pair, _lines(clean), _lines(noisy), threads, adapt=adapt)
    )


class _DualModels:
    """A model for each direction, trained on the clean pairs."""

    def __init__(self, workshop: Workshop, clean: Part) -> None:
        from hybridmt.recipes.nmt_steps import system_digest
        from hybridmt.recipes.nmt_train import backward_system

        self._cache = workshop.cache
        self._systems = workshop.train("the forward model", [clean]), backward_system(workshop, clean)
        self.digests = list(map(system_digest, self._systems))

    def _cross_entropy(self, direction: int, given: Sequence[str], predicted: Sequence[str]) -> np.ndarray:
        def work(folder: Path) -> None:
            save_array(folder / "losses.npy", -self._systems[direction].score(given, predicted))

        inputs = {"system": self.digests[direction], "text": digest_json([given, predicted])}
        return load_array(self._cache.run("cross-entropy", 1, inputs, work).folder / "losses.npy")

    def paper_scores(self, lines: Lines) -> np.ndarray:
        forward, backward = self._cross_entropy(0, *lines), self._cross_entropy(1, *lines[::-1])
        return np.exp(-(np.abs(forward - backward) + (forward + backward) / 2))

    def faults(self, lines: Lines) -> np.ndarray:
        """The terms of dual cross-entropy, with each loss taken relative to that after an unrelated line.

        Rare words raise both losses, and fluency lowers both. What remains is what the other side explains.
        """
        losses = []
        for direction, (given, predicted) in enumerate((lines, lines[::-1])):
            unrelated = [given[row] for row in of_like_length(given).tolist()]
            losses.append(
                self._cross_entropy(direction, given, predicted)
                - self._cross_entropy(direction, unrelated, predicted)
            )
        return np.column_stack([*losses, np.abs(losses[0] - losses[1])])


def cross_entropy_scores(
    workshop: Workshop, clean: Part, noisy: Part, *, bare: bool = False, adapt: bool = True
) -> PairScores:
    """The rules, then dual cross-entropy together with the aligner's evidence.

    `bare` gives the paper's formula alone. Each of the two models gets the workshop's whole budget.
    """
    models, dev = _DualModels(workshop, clean), _lines(workshop.dev)
    if bare:
        threshold = float(np.quantile(models.paper_scores(dev), CLEAN_LOSS))
        return PairScores(models.paper_scores(_lines(noisy)), threshold, {})

    def rank() -> PairScores:
        texts = _lines(clean), _lines(noisy)
        return rank_pairs(
            workshop.pair, *texts, workshop.threads, held_out=dev, witness=models.faults, adapt=adapt
        )

    inputs = {
        "models": models.digests,
        "text": digest_json([_lines(clean), dev, _lines(noisy)]),
        "adapt": adapt,
    }
    return _cached(workshop.cache, inputs, rank)
