"""Training a Transformer beside eole, and translating with it beside CTranslate2 called directly."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from benchmarks import neural_direct
from benchmarks.measuring import Race, Run, Setup, Table, hybridmt, run
from benchmarks.neural_eole import PRECISIONS, Eole
from hybridmt import load
from hybridmt.corpora.lines import read_lines
from hybridmt.evaluation.metrics import corpus_scores
from hybridmt.nmt.settings import Regime
from hybridmt.runtime.parallel import thread_count
from hybridmt.systems.nmt import BeamSettings, NmtSystem

_WIDTH, _LAYERS = 128, 2
_REGIME = Regime(steps=900, learning_rate=0.00265, batch_tokens=1536, dropout=0.1)
_TRIAL_STEPS = 20  # by which eole's precision is chosen
_FEWER_STEPS, _MORE_STEPS = 0.8, 1.25
_LINES, _RACED_LINES = (1, 20, 1000, 5000), 1000


class _Training(NamedTuple):
    name: str
    steps: int
    cost: Run
    bleu: float


def _bleu(outputs: list[str], references: list[str]) -> float:
    return corpus_scores(outputs, [references], "en", ["bleu"])["bleu"].value


def _train(setup: Setup, steps: int, out: Path) -> _Training:
    data = setup.data / "multi30k"
    options = _REGIME.model_dump(include={"learning_rate", "batch_tokens", "dropout"})
    cost = hybridmt(
        *("nmt", "train", "--pair", "de-en", "--train", data / "train", "--dev", data / "dev"),
        *("--width", _WIDTH, "--layers", _LAYERS, "--steps", steps, "--device", "cpu", "--out", out),
        *(f"--{name.replace('_', '-')}={value}" for name, value in options.items()),
    )
    system = cast(NmtSystem, load(out))
    system.settings = BeamSettings(beam=1)
    outputs = system.translate(read_lines(data / "dev.de"))
    return _Training("`nmt train`", steps, cost, _bleu(outputs, list(read_lines(data / "dev.en"))))


def measure_nmt_training(setup: Setup) -> Table:
    """On Multi30k. Each run has a whole schedule, and eole's dev BLEU is the level to reach."""
    steps, data, folder = _REGIME.steps or 0, setup.data / "multi30k", setup.scratch / "nmt"
    ours, trials = [_train(setup, steps, folder)], {}
    theirs = []
    if program := shutil.which("eole"):
        system = cast(NmtSystem, load(folder))
        eole = Eole(
            Path(program), setup.scratch / "eole", system.subwords, data / "train.de", data / "train.en"
        )
        brief = _REGIME.model_copy(update={"steps": _TRIAL_STEPS})
        trials = {precision: eole.train(system.shape, brief, precision) for precision in PRECISIONS}
        fastest = min(trials, key=lambda precision: trials[precision].seconds)
        cost = eole.train(system.shape, _REGIME, fastest)
        level = _bleu(eole.translate_greedily(data / "dev.de"), list(read_lines(data / "dev.en")))
        theirs.append(_Training(f"eole, {fastest}", steps, cost, level))
        share = _FEWER_STEPS if ours[0].bleu >= level else _MORE_STEPS
        ours.append(_train(setup, round(share * steps), setup.scratch / "nmt-again"))
        # If neither run reaches the level, the longer one stands, and its BLEU shows the miss.
        best = min(
            (each for each in ours if each.bleu >= level), key=lambda each: each.steps, default=ours[1]
        )
        quality = f"dev BLEU {best.bleu:.1f} against {level:.1f}"
        setup.races.append(Race("NMT training", theirs[0].name, best.cost.seconds, cost.seconds, 2, quality))
    return [
        ["Program", "Steps", "Seconds", "Peak memory, MB", "Dev BLEU, greedy search"],
        *([each.name, each.steps, *each.cost[:2], each.bleu] for each in (*ours, *theirs)),
        *([f"eole, {precision}", _TRIAL_STEPS, *cost[:2], ""] for precision, cost in trials.items()),
    ]


def _seconds(translate: Callable[[list[str]], list[str]], lines: list[str]) -> float:
    start = time.perf_counter()
    translate(lines)
    return time.perf_counter() - start


def _translating(setup: Setup, folder: Path) -> Table:
    system, threads = cast(NmtSystem, load(folder)), thread_count()
    sources, references = (
        [
            line
            for name in ("test", "train")
            for line in read_lines(setup.data / f"multi30k/{name}.{language}")
        ]
        for language in ("de", "en")
    )
    choices = [(threads, 1, tokens) for tokens in (64, 256, 512, 1024)] + [(1, threads, 1024)]
    peers = {choice: neural_direct.load(str(folder), system.settings.beam, *choice) for choice in choices}
    for translate in (system.translate, *peers.values()):
        translate(sources[:20])  # the first call allocates
    table: Table = []
    choice = choices[0]
    for count in _LINES:
        lines, repeats = sources[:count], range(3 if count <= _RACED_LINES else 1)
        if count <= _RACED_LINES:  # past that, the best choice stays the same
            tries = range(3 if count < _RACED_LINES else 1)
            choice = min(peers, key=lambda each: min(_seconds(peers[each], lines) for _ in tries))
        pairs = [(_seconds(system.translate, lines), _seconds(peers[choice], lines)) for _ in repeats]
        calls = list(map(min, zip(*pairs, strict=True)))
        text = "".join(line + "\n" for line in lines)
        direct = partial(run, sys.executable, neural_direct.__file__, folder, system.settings.beam, *choice)
        runs = [(hybridmt("translate", folder, text=text), direct(text=text)) for _ in repeats]
        ours, theirs = map(min, zip(*runs, strict=True))
        bleus = [_bleu(each.output.splitlines(), references[:count]) for each in (ours, theirs)]
        table.append(
            [
                count,
                *(
                    f"{first:{form}} / {second:{form}}"
                    for (first, second), form in (
                        (calls, ".3f"),
                        ((ours.seconds, theirs.seconds), ".2f"),
                        ((ours.peak_megabytes, theirs.peak_megabytes), ".0f"),
                        (bleus, ".2f"),
                    )
                ),
                "{} x {} threads, {} pieces".format(*choice),
            ]
        )
        if count == _RACED_LINES:
            quality = "BLEU {:.1f} against {:.1f}".format(*bleus)
            race = Race("NMT translation", "CTranslate2", ours.seconds, theirs.seconds, 1 / 1.1, quality)
            setup.races.append(race)
    return table


def measure_nmt_translation(setup: Setup) -> Table:
    """Each cell is ours, then the peer's. The system is $NMT_SYSTEM, or else the training section's."""
    folder = Path(os.environ.get("NMT_SYSTEM") or setup.scratch / "nmt")
    if not folder.exists():
        folder = setup.scratch / "nmt"
        _train(setup, _REGIME.steps or 0, folder)
    header = [
        "Lines",
        "Python call, s",
        "Command, s",
        "Command's peak, MB",
        "BLEU",
        "The peer's best batches",
    ]
    return [header, *_translating(setup, folder)]
