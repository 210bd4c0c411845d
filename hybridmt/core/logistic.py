"""The loss of a logistic regression, for an optimiser to lower."""

import numpy as np
from scipy.special import expit


def logistic_loss(weights: np.ndarray, columns: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
    """With an L2 penalty, and its gradient. `columns` is [feature, example]; each should score above zero."""
    # einsum and not matmul, since the order of BLAS's sums depends on the machine's core count.
    margins = np.einsum("fp,f->p", columns, weights)
    value = np.logaddexp(0, -margins).sum() + penalty * np.square(weights).sum() / 2
    return value, penalty * weights - np.einsum("fp,p->f", columns, expit(-margins))
