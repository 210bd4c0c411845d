"""The discounts of modified Kneser-Ney smoothing (Chen and Goodman 1998)."""

import numpy as np

FALLBACK_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])


def estimate_discounts(tally: np.ndarray) -> np.ndarray | None:
    """What to take off counts of 0, 1, 2 and more; None where the counts of counts do not define it."""
    if not tally[1:4].all():
        return None
    counts = np.arange(1, 4)
    discounts = counts - (counts + 1) * tally[1] / (tally[1] + 2 * tally[2]) * tally[2:5] / tally[1:4]
    return np.append(0.0, discounts) if (discounts >= 0).all() else None
