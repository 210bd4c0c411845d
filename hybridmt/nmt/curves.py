"""Pictures of training."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hybridmt.nmt.checkpoints import Record


def _plot(axes: Axes, xs: Sequence[float], ys: Sequence[float], x_label: str, title: str) -> None:
    axes.plot(xs, ys, marker="o", markersize=4)
    axes.set(xlabel=x_label, title=title)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def draw_learning_curves(path: Path, record: Record) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    steps = [validation.step for validation in record.validations]
    _plot(
        left, steps, [validation.loss for validation in record.validations], "step", "Training loss per piece"
    )
    _plot(
        right,
        steps,
        [validation.bleu for validation in record.validations],
        "step",
        "Dev BLEU, greedy search",
    )
    kept = f"mean of the best {record.averaged}" if record.averaged > 1 else "best checkpoint"
    right.axhline(record.bleu, color="tab:orange", linestyle="--", label=f"kept: {kept}, {record.bleu:.1f}")
    right.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=120)


def draw_lambda_sweep(path: Path, students: dict[float, float]) -> None:
    """`students` has the dev BLEU for each lambda."""
    figure = Figure(figsize=(5, 3.4), layout="constrained")
    axes = figure.subplots()
    lambdas = sorted(students)
    _plot(
        axes, lambdas, [students[each] for each in lambdas], "λ, the teacher's share of the loss", "Dev BLEU"
    )
    figure.savefig(path, dpi=120)
