"""The paper's Figure 2: BLEU upper bounds by n, beside the results of systems."""

import math
from collections.abc import Mapping, Sequence
from typing import IO

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hybridmt.selection.bounds import Bounds

_COLUMNS = 3
_SYSTEMS_AT, _LABELS_AT, _RIGHT_EDGE = 5.6, 6.1, 9.6
_LABEL_GAP, _LONGEST_NAME = 4.0, 22


def _label_heights(scores: Sequence[float]) -> list[float]:
    """Heights near these falling scores, at which labels neither overlap nor leave the plot."""
    gap = min(_LABEL_GAP, 96 / len(scores))
    heights: list[float] = []
    for score in scores:
        heights.append(min(score, heights[-1] - gap if heights else 98))
    lift = (sum(scores) - sum(heights)) / len(scores)
    return [
        min(max(height + lift, 2 + gap * (len(scores) - 1 - rank)), 98 - gap * rank)
        for rank, height in enumerate(heights)
    ]


def _mark_systems(axes: Axes, systems: Mapping[str, float], bound: float) -> None:
    ranked = sorted(systems.items(), key=lambda system: -system[1])
    for (name, score), height in zip(ranked, _label_heights([score for _, score in ranked]), strict=True):
        colour, marker = ("tab:red", "^") if score > bound else ("0.25", "s")
        short = name if len(name) <= _LONGEST_NAME else f"{name[:8]}…{name[9 - _LONGEST_NAME :]}"
        axes.plot([_SYSTEMS_AT, _LABELS_AT - 0.05], [score, height], color=colour, linewidth=0.4)
        axes.plot(_SYSTEMS_AT, score, marker, color=colour, markersize=5)
        label = f"{score:.1f} {short}" + (" (above)" if score > bound else "")
        axes.text(_LABELS_AT, height, label, color=colour, fontsize=7.5, va="center", parse_math=False)


def _draw_panel(axes: Axes, title: str, bounds: Bounds, systems: Mapping[str, float]) -> None:
    orders = range(1, len(bounds.single) + 1)
    axes.plot(orders, bounds.combined, "o-", label="tcov combined up to n", clip_on=False)
    axes.plot(orders, bounds.single, "D-", markersize=4, label="tcov of n-grams", clip_on=False)
    label = f"the bound, {bounds.headline:.1f}"
    axes.hlines(
        bounds.headline, 0.7, _SYSTEMS_AT + 0.2, color="0.4", linestyle="--", linewidth=1, label=label
    )
    if systems:
        _mark_systems(axes, systems, bounds.headline)
    axes.set(xlabel="n", ylabel="BLEU on lowercased tokens", xticks=orders, ylim=(0, 100))
    axes.set_xlim(0.7, _RIGHT_EDGE if systems else _SYSTEMS_AT)
    axes.set_title(title, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=3, frameon=False, fontsize=8)


def draw_bounds(
    file: IO[bytes], kind: str, panels: Sequence[tuple[str, Bounds, Mapping[str, float]]]
) -> None:
    """A panel for each title, its bounds and its systems' scores. `kind` is a format, such as png."""
    columns, rows = min(len(panels), _COLUMNS), math.ceil(len(panels) / _COLUMNS)
    figure = Figure(figsize=(5.8 * columns, 4.4 * rows), layout="constrained")
    for number, panel in enumerate(panels, start=1):
        _draw_panel(figure.add_subplot(rows, columns, number), *panel)
    figure.savefig(file, format=kind, dpi=120)
