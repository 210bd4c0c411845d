"""The training loss: (1 - lambda) * NLL + lambda * T^2 * KL(teacher || student), at each target position.

That is equation 8 of Dakwale and Monz (2019), with label smoothing in the NLL and a temperature T. The
gradient with respect to the logits is the student's distribution minus a target distribution. It is computed
directly, a chunk of positions at a time, so the logits of a whole batch never exist.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear

from hybridmt.nmt.devices import compute_type, mixed_precision

_CHUNK_LOGITS = {"cpu": 1 << 21, "other": 1 << 27}


class SoftTargets(NamedTuple):
    """The teacher's part in one batch."""

    shares: Tensor  # [token]: lambda
    temperature: float
    # For a chunk of tokens: logits [token, k], and their pieces [token, k], or None if they are all pieces'.
    logits: Callable[[slice], tuple[Tensor, Tensor | None]]


def chunks(outputs: Tensor, vocabulary_size: int) -> list[slice]:
    rows = max(_CHUNK_LOGITS["cpu" if outputs.is_cpu else "other"] // vocabulary_size, 1)
    return [slice(start, start + rows) for start in range(0, len(outputs), rows)]


def backpropagate(
    outputs: Tensor,
    matrix: Tensor,
    labels: Tensor,
    smoothing: float,
    soft: SoftTargets | None,
    scale: float,
    bias: Tensor | None = None,
) -> Tensor:
    """The summed loss of the logits `outputs @ matrix.T + bias`. `scale` times it is backpropagated."""
    dtype, size = compute_type(outputs.device), len(matrix)
    with torch.autocast(outputs.device.type, enabled=False):
        with torch.no_grad():
            weights, hidden = matrix.to(dtype), outputs.to(dtype)
            hard = 1 - soft.shares[:, None] if soft else matrix.new_ones(len(labels), 1)
            # Smoothing pulls all logits alike, so it needs only their mean, and no pass over them.
            spread, mean_weights = smoothing * hard, matrix.mean(dim=0)
            pulled = (spread * hidden).sum(dim=0)
            loss = -(pulled @ mean_weights) - (0 if bias is None else spread.sum() * bias.mean())
            hidden_gradient, matrix_gradient = -spread * mean_weights, (-pulled / size).repeat(size, 1)
            bias = None if bias is None else bias.to(dtype)
            for rows in chunks(outputs, size):
                chunk_loss, gradient = _loss_and_gradient(
                    linear(hidden[rows], weights, bias), labels[rows, None], hard[rows], smoothing, soft, rows
                )
                loss += chunk_loss
                hidden_gradient[rows] += gradient @ weights
                matrix_gradient += gradient.T @ hidden[rows]
        torch.autograd.backward(
            [outputs, matrix], [hidden_gradient.mul_(scale).to(outputs.dtype), matrix_gradient.mul_(scale)]
        )
    return loss


def _places(values: Tensor, pieces: Tensor) -> Tensor:
    """Places in the flattened values. On a CPU, `gather` and `scatter_` copy a whole bfloat16 matrix."""
    return pieces + values.shape[1] * torch.arange(len(values), device=values.device)[:, None]


def _softmax(logits: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """Probabilities, and the log of each row's normaliser, which one logit and its probability give away."""
    probabilities = logits.softmax(dim=1)
    own = probabilities.view(-1)[places].float().clamp(min=torch.finfo(torch.float32).tiny)
    return probabilities, logits.view(-1)[places] - own.log()


def _loss_and_gradient(
    logits: Tensor, labels: Tensor, hard: Tensor, smoothing: float, soft: SoftTargets | None, rows: slice
) -> tuple[Tensor, Tensor]:
    """Both without the term of the mean logit. `labels` and `hard`, which is 1 - lambda, are [token, 1]."""
    at_labels = _places(logits, labels)
    gradient, normalisers = _softmax(logits, at_labels)
    loss = (hard * (normalisers - (1 - smoothing) * logits.view(-1)[at_labels].float())).sum()
    if soft:
        temperature, shares = soft.temperature, 1 - hard
        if temperature != 1:  # at 1, the two terms' shares of the student's distribution add up to all of it
            logits = logits / temperature
            softened, normalisers = _softmax(logits, at_labels)
            gradient.mul_(hard).addcmul_(softened, shares * temperature)
        with mixed_precision(logits.device, logits.dtype != torch.float32):
            teacher_logits, pieces = soft.logits(rows)
        teacher_logs = (teacher_logits.float() / temperature).log_softmax(dim=1)
        pulls = teacher_logs.exp() * (shares * temperature)
        if pieces is None:
            gradient.sub_(pulls)
        else:
            at_pieces = _places(logits, pieces)
            logits = logits.view(-1)[at_pieces]
            _subtract(gradient, at_pieces, pulls)
        loss += temperature * (pulls * (teacher_logs - (logits - normalisers))).sum()
    _subtract(gradient, at_labels, hard * (1 - smoothing))
    return loss, gradient


def _subtract(values: Tensor, places: Tensor, amounts: Tensor) -> None:
    values.view(-1)[places] = (values.view(-1)[places] - amounts).to(values.dtype)
