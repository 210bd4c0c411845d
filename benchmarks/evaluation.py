"""Evaluation beside sacreBLEU: speed, agreement, key phrases, and correlation with human judgement."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from scipy.stats import pearsonr, spearmanr

from hybridmt.corpora.lines import read_lines
from hybridmt.data import testsuite_folder
from hybridmt.evaluation.keyphrases.matching import KeyPhrases
from hybridmt.evaluation.keyphrases.words import WORD

CORRELATED = ("bleu", "bleu_lc", "bleu_tok", "chrf", "ter", "f1", "f1_gapped", "keyphrase_f1")

Figures = dict[str, float]


def _timed(module: str, *arguments: object) -> tuple[float, str]:
    """The wall seconds and the output of a whole command, start-up included."""
    start = time.perf_counter()
    command = [sys.executable, "-m", module, *map(str, arguments)]
    output = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    return time.perf_counter() - start, output


class _Submissions:
    def __init__(self, data: Path) -> None:
        folder = data / "wmt19-systems" / "de-en"
        self.files = sorted(folder.glob("newstest2019.*.de-en"))
        self.reference = folder / "newstest2019-deen-ref.en"
        self.test = ["--test", f"{folder / 'newstest2019-deen-src.de'},{self.reference}", "--pair", "de-en"]
        ratings = map(str.split, read_lines(folder.parent / "human-scores.txt"))
        self.human = {f"newstest2019.{name}.de-en": score for pair, score, name in ratings if pair == "de-en"}

    def run(self, command: str, *options: object) -> tuple[float, list[dict]]:
        seconds, output = _timed("hybridmt", command, *self.files, *self.test, "--json", *options)
        return seconds, json.loads(output)


def _beside_sacrebleu(submissions: _Submissions) -> Figures:
    ours, rows = submissions.run("compare", "--metrics", "bleu,chrf")
    options = ["-m", "bleu", "chrf", "--paired-bs", "-f", "text"]
    theirs, table = _timed("sacrebleu", submissions.reference, "-i", *submissions.files, *options)
    their_p = map(float, re.findall(r"\(p = ([\d.]+)\)", table))
    our_p = [row[key] for row in rows[1:] for key in ("bleu_p", "chrf_p")]
    return {
        "compare, BLEU and chrF, seconds": ours,
        "sacrebleu --paired-bs, seconds": theirs,
        "compare, times as fast": theirs / ours,
        "largest difference in p": max(abs(p - q) for p, q in zip(our_p, their_p, strict=True)),
    }


def _correlations(submissions: _Submissions) -> Figures:
    rows = submissions.run("evaluate", "--metrics", ",".join(CORRELATED))[1]
    human = [float(submissions.human[row["name"]]) for row in rows]
    return {
        f"{metric} against human scores, {name}": float(correlate([row[metric] for row in rows], human)[0])
        for metric in CORRELATED
        for name, correlate in (("Pearson", pearsonr), ("Spearman", spearmanr))
    }


def _keyphrases(name: str, reference: Path) -> tuple[Figures, list[str]]:
    seconds, output = _timed("hybridmt", "keyphrases", reference, "--lang", "en")
    phrases = output.splitlines()
    figures = {
        f"keyphrases, {name}, seconds": seconds,
        f"keyphrases, {name}, phrases": len(phrases),
        f"keyphrases, {name}, share of words covered": KeyPhrases(
            list(read_lines(reference)), phrases
        ).covered_share,
    }
    return figures, phrases


def _overlap_with_paper(phrases: list[str], reference: Path) -> Figures:
    paper = list(read_lines(testsuite_folder() / "prussian" / "keyphrases.en"))
    our_words, paper_words = (set(WORD.findall(" ".join(listed))) for listed in (phrases, paper))
    return {
        "Table 9, share of words covered": KeyPhrases(list(read_lines(reference)), paper).covered_share,
        "Table 9, phrases found exactly": len(set(paper) & set(phrases)),
        "Table 9, phrases inside one of ours": sum(any(f" {p} " in f" {q} " for q in phrases) for p in paper),
        "Table 9, share of its distinct words in ours": len(our_words & paper_words) / len(paper_words),
    }


def _report(submissions: _Submissions) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "report.html")
        figures = {"compare --html, five metrics, seconds": submissions.run("compare", "--html", page)[0]}
        figures["report, megabytes"] = page.stat().st_size / 1e6
        if (chromium := shutil.which("chromium")) and find_spec("playwright"):
            from playwright.sync_api import sync_playwright

            with (
                sync_playwright() as playwright,
                playwright.chromium.launch(executable_path=chromium) as browser,
            ):
                tab = browser.new_page()
                start = time.perf_counter()
                tab.goto(page.as_uri())
                tab.wait_for_selector(".sentence")
                figures["report, seconds to open"] = time.perf_counter() - start
    return figures


def measure_evaluation(data: Path) -> Figures:
    """Every figure of docs/evaluation.md, by description. It takes under a minute."""
    submissions, prussian = _Submissions(data), data / "testsuite" / "prussian.en"
    correlations = _correlations(submissions)  # first, so that no timing includes compiling the kernels
    small, phrases = _keyphrases("38 sentences", prussian)
    return (
        _beside_sacrebleu(submissions)
        | {
            "evaluate, one system, seconds": _timed(
                "hybridmt", "evaluate", submissions.files[0], *submissions.test
            )[0]
        }
        | _report(submissions)
        | small
        | _overlap_with_paper(phrases, prussian)
        | _keyphrases("newstest2019", submissions.reference)[0]
        | correlations
    )
