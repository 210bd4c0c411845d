"""N-best lists, in the form that tuning and MBR take from any engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hybridmt.core.protocols import Weights
from hybridmt.runtime.errors import UserError
from hybridmt.text.ragged import Ragged


@dataclass(frozen=True)
class FeatureLayout:
    """The order in which named features fill a vector."""

    widths: Mapping[str, int]

    @property
    def size(self) -> int:
        return sum(self.widths.values())

    def columns(self, *names: str) -> np.ndarray:
        """True for the values that belong to these features."""
        return np.repeat([name in names for name in self.widths], list(self.widths.values()))

    def flatten(self, named: Weights) -> np.ndarray:
        if {name: len(values) for name, values in named.items()} != self.widths:
            wanted = ", ".join(f"{width} for {name}" for name, width in self.widths.items())
            raise UserError(f"The weights do not fit the model's features. Give {wanted}.")
        return np.array([value for name in self.widths for value in named[name]], dtype=np.float64)

    def name(self, vector: np.ndarray) -> dict[str, list[float]]:
        values = iter(vector.tolist())
        return {name: [next(values) for _ in range(width)] for name, width in self.widths.items()}


@dataclass(frozen=True)
class NBestLists:
    """Sentence `s` has the hypotheses `offsets[s] : offsets[s + 1]`, highest score first."""

    offsets: np.ndarray
    words: Ragged  # a row per hypothesis, of indices into `spellings`
    spellings: Sequence[str]  # each distinct
    features: np.ndarray  # a row per hypothesis
    scores: np.ndarray
    layout: FeatureLayout
    # Where the engine keeps them, a row per hypothesis of (source start, source end, target length), one for
    # each phrase in target order.
    derivations: Ragged | None = None

    def hypotheses(self, sentence: int) -> range:
        return range(self.offsets[sentence], self.offsets[sentence + 1])

    def tokens(self, hypothesis: int) -> list[str]:
        return [self.spellings[word] for word in self.words.row(hypothesis).tolist()]
