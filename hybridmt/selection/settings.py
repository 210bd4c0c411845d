"""How much to select, and by which scores."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hybridmt.runtime.errors import UserError

SHARD_PAIRS = 1_000_000
_RANGES = {
    "order": (1, 5),
    "idf_exponent": (0, 20),
    "ngram_exponent": (-20, 20),
    "decay": (1e-300, 1),
    "decay_exponent": (0, 20),
    "length_exponent": (-20, 20),
    "target_decay": (0, 20),
}


@dataclass(frozen=True)
class Parameters:
    """FDA's parameters; docs/selection.md has the formulas. Within their ranges, no score ever rises."""

    order: int = 2  # n
    idf_exponent: float = 0.9  # i
    ngram_exponent: float = -0.7  # l
    decay: float = 1.0  # d
    decay_exponent: float = 1.1  # c
    length_exponent: float = 0.9  # s
    target_decay: float = 1.4  # t

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise UserError(f"{_option(name)} is {getattr(self, name)}. Give from {low} to {high}.")

    def __str__(self) -> str:
        return " ".join(f"{_option(name)} {value:g}" for name, value in vars(self).items())

    def for_language_model(self) -> "Parameters":
        return replace(self, order=2)


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


# The defaults of the author's program, which has no target decay.
REFERENCE = Parameters(3, 1, 1, 0.5, 0, 1, 0)


class Budget(NamedTuple):
    """A number of sentences or of source words. The sentence that crosses it is kept."""

    size: int
    in_words: bool = False

    def costs(self, lengths: np.ndarray) -> np.ndarray:
        return lengths if self.in_words else np.minimum(lengths, 1)

    def share(self, part: int, whole: int) -> "Budget":
        return self._replace(size=math.ceil(min(self.size, whole) * part / max(whole, 1)))

    def count(self, lengths: np.ndarray) -> int:
        """How many of these sentences, from the first on, it pays for."""
        costs = self.costs(lengths)
        return int(np.count_nonzero(np.cumsum(costs) - costs < self.size))


@dataclass(frozen=True)
class Plan:
    budget: Budget
    parameters: Parameters = Parameters()
    shards: int | None = None  # by default, as few as keep each within SHARD_PAIRS
    at_random: bool = False  # the control
    seed: int = 1

    def __post_init__(self) -> None:
        if self.budget.size < 1 or (self.shards is not None and self.shards < 1):
            raise UserError("The size of a selection and its number of shards must be at least 1.")

    def shard_count(self, lines: int) -> int:
        return max(min(self.shards or math.ceil(lines / SHARD_PAIRS), lines), 1)

    def for_language_model(self, sentences: int) -> "Plan":
        return replace(self, budget=Budget(sentences), parameters=self.parameters.for_language_model())
