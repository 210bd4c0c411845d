"""Whether an unknown word is a name: a logistic regression on which rare training words were copied."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, count

import numpy as np

_ROUNDS, _LONGEST_STEP, _LEAST_WEIGHT = 4, 1.5, 0.1
_FEATURES = 10
_TITLES = "Dr Dr. Prof. Mr Mr. Mrs Mrs. Ms Ms. Herr Herrn Frau Hr. Fr. Mme Sr. Sra. Sig."
_COMPANY_FORMS = "AG GmbH KG Inc Inc. LLC Ltd Ltd. Corp. S.A. B.V. Oy"
TITLES, COMPANY_FORMS = frozenset(_TITLES.split()), frozenset(_COMPANY_FORMS.split())


def name_features(before: str, word: str, after: str, is_rare: Callable[[str], bool]) -> list[str]:
    """Its spelling and its neighbours, which may be empty. A rare neighbour counts only by its case."""
    lower = word.lower()
    left, right = (f" {token[:1].isupper():d}" if is_rare(token) else token for token in (before, after))
    spelling = "", *(f"${lower[-size:]}" for size in (2, 3, 4, 5)), f"^{lower[:4]}", f"#{min(len(word), 16)}"
    neighbours = f"<{left}", f">{right}", f"~{before[-2:]} {before[:1].isupper():d}"
    case = "A" if word[0].isupper() else "a"
    return [case + feature for feature in (*spelling, *neighbours)]


def learn_name_weights(examples: Iterable[list[str]], copied: Sequence[bool]) -> dict[str, float]:
    """Newton steps with an L2 penalty, on one kind of feature at a time, since those exclude each other."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    found = np.fromiter(map(numbers.__getitem__, chain.from_iterable(examples)), dtype=np.int64)
    labels, scores, weights = np.array(copied, dtype=float), np.zeros(len(copied)), np.zeros(len(numbers))
    for _ in range(_ROUNDS):
        for column in found.reshape(-1, _FEATURES).T:
            chances = 1 / (1 + np.exp(-scores))
            slope = np.bincount(column, labels - chances, len(weights)) - weights
            curvature = np.bincount(column, chances * (1 - chances), len(weights))
            step = np.where(curvature > 0, np.clip(slope / (curvature + 1), -_LONGEST_STEP, _LONGEST_STEP), 0)
            weights += step
            scores += step[column]
    rounded = zip(numbers, weights.round(2).tolist(), strict=True)
    return {feature: weight for feature, weight in rounded if abs(weight) >= _LEAST_WEIGHT}


def name_log_odds(weights: Mapping[str, float], features: Iterable[str]) -> float:
    return sum(weights.get(feature, 0.0) for feature in features)


def tells_against_names(weights: Mapping[str, float], before: str) -> bool:
    """Whether training mostly translated the words with a capital that followed this one."""
    return weights.get(f"A<{before}", 0.0) < 0
