import math

import numpy as np
import pytest
import torch
from torch.nn import functional

from hybridmt.nmt import losses
from hybridmt.nmt.losses import SoftTargets, backpropagate
from hybridmt.nmt.teachers import affordable_top_k


def test_the_loss_equals_a_hand_computation():
    student, teacher = torch.tensor([[0.5, 0.25, 0.25]]).log(), torch.tensor([[0.1, 0.6, 0.3]]).log()
    soft = SoftTargets(torch.tensor([0.4]), 1, lambda rows: (teacher[rows], None))
    matrix = torch.eye(3, requires_grad=True)
    loss = backpropagate(student.requires_grad_(), matrix, torch.tensor([1]), 0, soft, 1)
    divergence = 0.1 * math.log(0.1 / 0.5) + 0.6 * math.log(0.6 / 0.25) + 0.3 * math.log(0.3 / 0.25)
    assert float(loss) == pytest.approx(0.6 * -math.log(0.25) + 0.4 * divergence)


@pytest.mark.parametrize("temperature", [1, 2.5])
@pytest.mark.parametrize("teacher_kind", ["none", "exact", "top-k"])
def test_loss_and_gradients_equal_those_of_autograd(monkeypatch, teacher_kind, temperature):
    monkeypatch.setitem(losses._CHUNK_LOGITS, "cpu", 50)  # several chunks, the last one short
    torch.manual_seed(0)
    outputs, matrix = torch.randn(13, 6, requires_grad=True), torch.randn(11, 6, requires_grad=True)
    labels, teacher, shares = torch.randint(11, (13,)), torch.randn(13, 11), torch.rand(13)
    top = teacher.topk(3)
    soft = {
        "none": None,
        "exact": SoftTargets(shares, temperature, lambda rows: (teacher[rows], None)),
        "top-k": SoftTargets(shares, temperature, lambda rows: (top.values[rows], top.indices[rows])),
    }[teacher_kind]
    loss = backpropagate(outputs, matrix, labels, 0.1, soft, 0.5)

    logits, shares = outputs @ matrix.T, shares * (soft is not None)
    if teacher_kind == "top-k":
        teacher = teacher.masked_fill(teacher < top.values[:, -1:], -math.inf)
    likelihood = functional.cross_entropy(logits, labels, label_smoothing=0.1, reduction="none")
    divergence = functional.kl_div(
        (logits / temperature).log_softmax(1), (teacher / temperature).softmax(1), reduction="none"
    ).sum(1)
    expected = ((1 - shares) * likelihood + shares * temperature**2 * divergence).sum()
    torch.testing.assert_close(loss, expected.detach())
    torch.testing.assert_close(
        (outputs.grad, matrix.grad), torch.autograd.grad(0.5 * expected, [outputs, matrix])
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_bias_and_low_precision_keep_loss_and_gradients_close(dtype):
    torch.manual_seed(0)
    outputs, matrix = torch.randn(200, 8, requires_grad=True), torch.randn(500, 8, requires_grad=True)
    bias = torch.randn(500) + 1
    logits = outputs @ matrix.T + bias
    labels = torch.multinomial(logits.softmax(1), 1)[:, 0]
    with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
        loss = backpropagate(outputs, matrix, labels, 0.1, None, 1, bias)
    expected = functional.cross_entropy(logits, labels, label_smoothing=0.1, reduction="sum")
    tolerance = 0.02 if dtype == torch.bfloat16 else 1e-5
    assert float(loss) == pytest.approx(expected.item(), rel=tolerance / 10)
    for given, wanted in zip(
        (outputs, matrix), torch.autograd.grad(expected, [outputs, matrix]), strict=True
    ):
        assert (given.grad - wanted).norm() < tolerance * wanted.norm()


@pytest.mark.parametrize(("tokens", "k"), [(1000, 16), (25_000, 10), (100_000, 0)])
def test_the_teachers_cache_keeps_to_its_bound(tokens, k):
    assert affordable_top_k(16, tokens, 1e6) == k
    assert tokens * k * (np.uint16().nbytes + np.float16().nbytes) <= 1e6
