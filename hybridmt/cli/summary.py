"""What a build prints when it is done."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hybridmt.recipes.nmt_train import NeuralReport
    from hybridmt.recipes.smt_build import BuildReport

_STAGES = {
    "select": "selection",
    "prepare": "tokenise, truecase, clean",
    "back-off": "compounds, endings and names",
    "align": "word alignment",
    "phrases": "phrase and reordering tables",
    "lm": "language model",
    "class_lm": "word classes and their model",
    "pair_lm": "class pairs and their model",
    "mkcls": "word classes (mkcls)",
    "mgiza": "word alignment (mgiza)",
    "symal": "joining both directions (symal)",
    "extract": "phrase and reordering tables (Moses)",
    "kenlm": "language model (KenLM)",
    "nplm": "neural language model (nplm)",
    "bilingual-nplm": "bilingual language model (nplm)",
    "filter-tables": "filtering the tables for tuning",
    "tune": "tuning",
}
_METRICS = {"bleu": "BLEU", "chrf": "chrF"}


def build_summary(report: BuildReport) -> Iterator[str]:
    yield f"\nBuilt a {report.pair} system with {report.phrase_pairs:,} phrase pairs in {report.folder}"
    yield from _pairs(report)
    yield "\nSeconds"
    for step in report.steps:
        iterations = f", {len(report.tuning_history)} iterations" if step.name == "tune" else ""
        stage = _STAGES.get(step.name) or step.name.replace("-", " ").replace("_", " ")
        yield f"{'cached' if step.cached else f'{step.seconds:.1f}':>12}  {stage}{iterations}"
    yield f"{report.scoring_seconds:>12.1f}  translating and scoring"
    yield f"{report.seconds:>12.1f}  in all"
    yield from _scores_and_next_step(report)


def neural_summary(report: NeuralReport) -> Iterator[str]:
    training = report.training
    yield f"\nTrained a {report.pair} system in {report.folder}"
    yield from _pairs(report)
    yield "\nTraining"
    yield f"{training.step:>12,}  steps" + (", stopped early" if training.step != training.steps else "")
    yield f"{training.seconds / 60:>12.1f}  minutes"
    yield f"{training.tokens / training.seconds:>12,.0f}  target pieces a second"
    yield from (f"  {label}: {path}" for label, path in report.pictures.items())
    yield from _scores_and_next_step(report)


def _pairs(report: BuildReport | NeuralReport) -> Iterator[str]:
    yield "\nTraining pairs"
    if report.pool_pairs is None:
        yield f"{report.pairs_read:>12,}  read"
    else:
        yield f"{report.pool_pairs:>12,}  in the pool"
        yield f"{report.pairs_read:>12,}  selected"
    yield from (f"{count:>12,}  dropped: {reason}" for reason, count in report.dropped.items() if count)
    yield f"{report.pairs_read - sum(report.dropped.values()):>12,}  kept"


def _scores_and_next_step(report: BuildReport | NeuralReport) -> Iterator[str]:
    yield "\n" + "".join(f"{label:>12}" for label in _METRICS.values())
    for result in report.results:
        values = "".join(f"{result.scores[metric].value:>12.2f}" for metric in _METRICS)
        yield f"{values}  {result.role}: {result.name}, {len(result.translations):,} lines"
    for metric, label in _METRICS.items():
        for signature in dict.fromkeys(result.scores[metric].signature for result in report.results):
            yield f"  {label} signature: {signature}"
    yield next_step(report.folder, report.pair.source)


def next_step(folder: Path, source_language: str) -> str:
    command = ["hybridmt", "translate", str(folder), "-i", f"FILE.{source_language}"]
    return f"\nNext: {subprocess.list2cmdline(command) if os.name == 'nt' else shlex.join(command)}"
