"""One model in our decoder and in Moses2, each at the fastest pop limit that keeps its BLEU."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import sacrebleu

from benchmarks.build import run_moses_baseline
from benchmarks.measuring import Race, Run, Setup, Table, hybridmt
from benchmarks.moses2 import binarise
from hybridmt.corpora.lines import read_lines
from hybridmt.moses.escaping import unescape
from hybridmt.runtime.parallel import thread_count
from hybridmt.systems.loading import load_system
from hybridmt.systems.text_wrapper import PreparedLine

_POP_LIMITS = (1000, 400, 200, 140, 100, 70, 50, 35, 25, 18, 12)
_TOLERANCE = 0.15  # of BLEU
_REPEATS = 3  # of the two settings that are compared; the fastest counts
_TARGET = 2


class _Point(NamedTuple):
    pop_limit: int
    seconds: float  # without loading
    bleu: float


_Decode = Callable[[int], tuple[list[str], float]]  # from a pop limit to lines of tokens and seconds


def _stock_run(name: str, setup: Setup) -> Path:
    for folder in [*setup.moses_runs, setup.scratch / f"{name}-moses"]:
        if folder.name.startswith(name) and (folder / "test.hyp").exists():
            return folder
    if not setup.moses_baseline:
        sys.exit(f"Decoding needs a model of {name}. Give --moses-run or --moses-baseline.")
    run_moses_baseline(setup.moses_baseline, setup.data / name, setup.scratch)
    return _stock_run(name, setup)


def _our_decoder(system: Path, tokens: list[str]) -> _Decode:
    def decode(pop_limit: int) -> tuple[list[str], float]:
        # Opened anew, so that nothing is remembered. The first sentence loads the kernels.
        loaded = load_system(system, search={"pop_limit": pop_limit, "mbr_size": 1})
        loaded.translate(tokens[:1], tokenized=True)
        start = time.perf_counter()
        return loaded.translate(tokens, tokenized=True), time.perf_counter() - start

    return decode


def _fastest(decode: _Decode, points: list[_Point], least_bleu: float) -> _Point:
    """The lowest pop limit that reaches this BLEU, or else the one that comes closest."""
    point = max(points, key=lambda point: (min(point.bleu, least_bleu), -point.pop_limit))
    again = (decode(point.pop_limit)[1] for _ in range(_REPEATS - 1))
    return point._replace(seconds=min(point.seconds, *again))


def measure_decoding(name: str, setup: Setup) -> Table:
    """The test set, tokenised as Moses had it, without MBR, which Moses2 lacks."""
    if not setup.moses:
        sys.exit("Decoding is timed beside Moses2. Set MOSES.")
    stock, folder, threads = _stock_run(name, setup), setup.scratch / f"{name}-decoding", thread_count()
    system, source = folder / "imported", stock / "test.tc.de"
    if not system.exists():
        files = ["--lm", stock / "lm.arpa", "--truecaser", stock / "case.de", "--out", system]
        hybridmt("smt", "import", stock / "filtered/moses.ini", "--pair", "de-en", *files)
    peer, text = binarise(setup.moses, stock, folder), source.read_text(encoding="utf-8")
    wrapper = load_system(system).wrapper  # type: ignore[attr-defined]
    metric = sacrebleu.BLEU(references=[list(read_lines(setup.data / name / "test.en"))])

    def decode_theirs(pop_limit: int) -> tuple[list[str], float]:
        done, seconds = peer.decode(text, pop_limit, threads)
        return done.output.split("\n")[:-1], seconds

    def measure(decode: _Decode, pop_limit: int) -> _Point:
        lines, seconds = decode(pop_limit)
        raw = [wrapper.restore(PreparedLine([]), [unescape(line).split()]) for line in lines]
        return _Point(pop_limit, seconds, metric.corpus_score(raw, None).score)

    decode_ours = _our_decoder(system, list(read_lines(source)))
    theirs, ours = ([measure(each, limit) for limit in _POP_LIMITS] for each in (decode_theirs, decode_ours))
    their_best = _fastest(decode_theirs, theirs, max(point.bleu for point in theirs) - _TOLERANCE)
    our_best = _fastest(decode_ours, ours, their_best.bleu)
    quality = f"BLEU {our_best.bleu:.2f} against {their_best.bleu:.2f}"
    setup.races.append(
        Race(
            f"Decoding, {name.replace('multi', 'Multi')}",
            "Moses2",
            our_best.seconds,
            their_best.seconds,
            _TARGET,
            quality,
        )
    )

    def row(decoder: str, point: _Point, whole: Run | None = None) -> list[object]:
        speed = len(text.split()) / point.seconds
        return [decoder, point.pop_limit, speed, point.bleu, *(whole[:2] if whole else ["", ""])]

    translate = ["translate", system, "--pop-limit", our_best.pop_limit, "--mbr-size", 1, "-i"]
    from_raw = hybridmt(*translate, setup.data / name / "test.de")
    raw_bleu = metric.corpus_score(from_raw.output.split("\n")[:-1], None).score
    return [
        ["Decoder", "Pop limit", "Words a second", "BLEU", "Whole command, seconds", "Peak memory, MB"],
        row("**Moses2**", their_best, peer.decode(text, their_best.pop_limit, threads)[0]),
        row("**hybridmt**", our_best, hybridmt(*translate, source, "--tokenized")),
        ["hybridmt, from raw text", our_best.pop_limit, "", raw_bleu, *from_raw[:2]],
        *(row("Moses2", point) for point in theirs),
        *(row("hybridmt", point) for point in ours),
    ]
