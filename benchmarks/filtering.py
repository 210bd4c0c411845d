"""How well `filter` separates translations from noise: areas under the ROC curve, by kind of noise."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from benchmarks.measuring import Setup, Table, hybridmt
from hybridmt.corpora.corpus import open_corpus
from hybridmt.corpora.lines import read_lines
from hybridmt.filtering.scores import PairScores
from hybridmt.recipes.filter import alignment_scores, cross_entropy_scores
from hybridmt.recipes.nmt_data import Part, read_corpora
from hybridmt.recipes.nmt_settings import TrainSettings
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.steps import StepCache
from hybridmt.text.languages import Pair

_PAIR = Pair("de", "en")
_MINUTES_A_MODEL = 2
_GOOD = "parallel"


def _read(prefix: Path) -> Part:
    return Part(*open_corpus(str(prefix), _PAIR).read(), [])


def _spoilt_news(data: Path) -> Iterator[tuple[str, str, str]]:
    """Half of the news dev set as it is, and the rest turned into faults of web crawls."""
    news, captions, chance = _read(data / "news/dev"), _read(data / "multi30k/dev"), random.Random(1)
    for row, (source, target) in enumerate(zip(news.source, news.target, strict=True)):
        kind = ([_GOOD] * 5 + ["next sentence", "fluent, unrelated", "truncated", "extra sentence", "junk"])[
            row % 10
        ]
        if kind == "next sentence":
            target = news.target[row + 1]
        elif kind == "fluent, unrelated":
            source, target = captions.source[row], captions.target[(row + 7) % len(news.source)]
        elif kind == "truncated":
            target = " ".join(target.split()[: len(target.split()) // 2 + 1])
        elif kind == "extra sentence":
            source += " " + chance.choice(news.source)
        elif kind == "junk":
            day, year = row % 28, 1000 + row
            junk = [
                (f"Seite {row} von 999", f"Page {row} of 999"),
                (f"Hotels in Ort{row} | Preise | Karte", f"Hotels in Ort{row} | Prices | Map"),
                (" ".join(source.split()[:2]), " ".join(target.split()[:2])),
                (f"Canon EOS {row}D Kit EF-S 18-55 Schwarz", f"Canon EOS {row}D Kit EF-S 18-55 Black"),
                (f"Gepostet am {day}.3.{year} um 12:30 Uhr", f"Posted on 3/{day}/{year} at 12:30"),
            ]
            source, target = chance.choice(junk)
        yield source, target, kind


def _figures(scores: PairScores, labels: np.ndarray) -> dict[str, str]:
    is_good, is_kept = labels == _GOOD, np.isin(np.arange(len(labels)), scores.best())
    groups = {"all noise": ~is_good} | {kind: labels == kind for kind in np.unique(labels[~is_good])}
    good = scores.values[is_good]
    areas = {
        name: f"{mannwhitneyu(good, scores.values[rows]).statistic / len(good) / rows.sum():.3f}"
        for name, rows in groups.items()
    }
    return areas | {
        "good pairs kept": f"{is_kept[is_good].mean():.0%}",
        "noise kept": f"{is_kept[~is_good].mean():.0%}",
    }


def measure_filtering(setup: Setup) -> Table:
    """Trained on distill/clean. The labels are read only to score the result."""
    from hybridmt.recipes.nmt_steps import Workshop

    cache, threads, folder = StepCache(setup.scratch / "steps"), thread_count(), setup.data / "distill"
    clean, dev, *_ = read_corpora(cache, _PAIR, [str(folder / "clean")], [], [], "utf-8", threads)
    workshop = Workshop(cache, _PAIR, dev, TrainSettings(minutes=_MINUTES_A_MODEL), threads)
    by_alignment = partial(alignment_scores, cache, _PAIR, clean, threads=threads, dev=dev)
    by_entropy = partial(cross_entropy_scores, workshop, clean)
    methods = {
        "cross-entropy": by_entropy,
        "cross-entropy, --no-adapt": partial(by_entropy, adapt=False),
        "alignment": by_alignment,
        "alignment, --no-adapt": partial(by_alignment, adapt=False),
        "the bare formula": partial(by_entropy, bare=True),
    }
    source, target, kinds = map(list, zip(*_spoilt_news(setup.data), strict=True))
    corpora = {
        "captions": (_read(folder / "noisy"), list(read_lines(folder / "noisy.label"))),
        "news": (Part(source, target, []), kinds),
    }
    table: Table = [["Noisy corpus", "Figure", *methods]]
    for name, (noisy, labels) in corpora.items():
        columns = [_figures(method(noisy), np.array(labels)) for method in methods.values()]
        table += [[name, figure, *(column[figure] for column in columns)] for figure in columns[0]]
    files = ["--clean", folder / "clean", "--noisy", folder / "noisy", "--out", setup.scratch / "kept"]
    seconds = hybridmt("filter", "--pair", _PAIR, "--method", "alignment", *files).seconds
    return [*table, ["captions", "seconds", *(seconds if name == "alignment" else "" for name in methods)]]
