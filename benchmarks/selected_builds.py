"""BLEU and build time against the share of the news pool that is selected, with parfda and at random."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from benchmarks.measuring import Setup, Table, corpus_options, hybridmt

PICTURE = Path("selection-shares.png")  # in the working directory
_PERCENTS = (5, 20, 50)


class Build(NamedTuple):
    method: str
    percent: int  # of the pool's source tokens
    dev_bleu: float
    test_bleu: float
    seconds: float
    training_seconds: float  # before tuning, whose number of iterations varies


def build(news: Path, system: Path, method: str, percent: int, pool_words: int) -> Build:
    options = corpus_options(news)
    if percent < 100:
        options += [
            "--select-words",
            pool_words * percent // 100,
            *["--select-random"] * (method == "random"),
        ]
    built = hybridmt("smt", "build", "--pair", "de-en", *options, "--out", system)
    dev, test = map(float, re.findall(r"([\d.]+) +[\d.]+  (?:dev|test): ", built.output))
    stages = json.loads((system / "system.json").read_text(encoding="utf-8"))["stage_seconds"]
    return Build(method, percent, dev, test, built.seconds, sum(stages.values()) - stages["tune"])


def draw_shares(path: Path, builds: Sequence[Build]) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    quality, time = figure.subplots(1, 2)
    for method, colour in (("parfda", "tab:blue"), ("random", "tab:orange")):
        own = [each for each in builds if each.method == method or each.percent == 100]
        shares = [each.percent for each in own]
        quality.plot(shares, [each.test_bleu for each in own], "o-", color=colour, label=method)
        time.plot(shares, [each.seconds for each in own], "o-", color=colour, label=f"{method}, whole build")
        before_tuning = [each.training_seconds for each in own]
        time.plot(shares, before_tuning, ".--", color=colour, label=f"{method}, before tuning")
    for axes, title in ((quality, "BLEU on newstest2019"), (time, "Seconds")):
        axes.set(title=title, xlabel="% of the pool's source tokens", xticks=[*_PERCENTS, 100])
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=8)
    time.set_ylim(bottom=0)
    figure.savefig(path, dpi=110)


def measure_selected_builds(setup: Setup) -> Table:
    news = setup.data / "news"
    sizes = hybridmt(
        "coverage", "--pair", "de-en", "--train", news / "train", "--test", news / "dev", "--json"
    )
    words = json.loads(sizes.output)[0]["source_words"]
    plans = [*((method, share) for share in _PERCENTS for method in ("parfda", "random")), ("all", 100)]
    builds = [build(news, setup.scratch / "selected", *plan, words) for plan in plans]
    draw_shares(PICTURE, builds)
    return [["Selection", "%", "Dev BLEU", "Test BLEU", "Seconds", "Before tuning"], *builds]
