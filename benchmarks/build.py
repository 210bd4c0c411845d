"""From raw text to a tuned system and its test output, stage by stage, beside Moses."""

import json
import re
from pathlib import Path

import sacrebleu

from benchmarks.measuring import Race, Setup, Table, corpus_options, hybridmt, run
from hybridmt.corpora.lines import read_lines

# Each row's steps of ours, and the stages of Moses that do their work.
STAGES = {
    "Tokenise, truecase, clean": (["prepare", "back-off"], ["prepare"]),
    "Word alignment": (["align"], ["classes", "align"]),
    "Phrase and reordering tables": (["phrases"], ["phrases"]),
    "Language models": (["lm", "class_lm", "pair_lm"], ["lm"]),
    "Tuning": (["tune"], ["tune"]),
}
TEST_SET, WHOLE_BUILD = "Test set with MBR, loading included", "Whole build"

# One run of the baseline script on each corpus, on one machine; docs/benchmarks.md has the method.
_RECORDED_MULTI30K_SECONDS = 449
_RECORDED_NEWS = (27, 2552, 264, 17, 519, 166, 3545), 1884, 20.37  # each row's seconds, megabytes, BLEU


def output_bleu(output: Path, corpus: Path) -> float:
    return sacrebleu.corpus_bleu(list(read_lines(output)), [list(read_lines(corpus / "test.en"))]).score


def _ours(corpus: Path, scratch: Path) -> tuple[dict[str, float], float, float]:
    system, output = scratch / f"{corpus.name}-system", scratch / f"{corpus.name}.hyp"
    build = hybridmt("smt", "build", "--pair", "de-en", *corpus_options(corpus), "--out", system)
    steps = json.loads((system / "system.json").read_text(encoding="utf-8"))["stage_seconds"]
    seconds = {label: sum(steps[name] for name in names) for label, (names, _) in STAGES.items()}
    seconds[TEST_SET] = hybridmt("translate", system, "-i", corpus / "test.de", "-o", output).seconds
    return seconds | {WHOLE_BUILD: build.seconds}, build.peak_megabytes, output_bleu(output, corpus)


def run_moses_baseline(script: Path, corpus: Path, scratch: Path) -> tuple[dict[str, float], float, float]:
    folder = scratch / f"{corpus.name}-moses"
    whole = run(script, "de", "en", corpus, folder)
    rows = [re.split(r"\s+", line) for line in read_lines(folder / "times.tsv")]
    stages = {row[0]: float(row[1]) for row in rows}
    seconds = {label: sum(stages[name] for name in names) for label, (_, names) in STAGES.items()}
    seconds |= {TEST_SET: stages["decode"], WHOLE_BUILD: whole.seconds}
    return seconds, whole.peak_megabytes, output_bleu(folder / "test.hyp", corpus)


def measure_builds(setup: Setup) -> Table:
    """Moses takes an hour on news, so its recorded run is scaled by its time on Multi30k now."""
    corpora = {"Multi30k": setup.data / "multi30k", "news": setup.data / "news"}
    ours = {name: _ours(corpus, setup.scratch) for name, corpus in corpora.items()}
    theirs = {}
    if setup.moses and setup.moses_baseline:
        theirs["Multi30k"] = run_moses_baseline(setup.moses_baseline, corpora["Multi30k"], setup.scratch)
        scale = theirs["Multi30k"][0][WHOLE_BUILD] / _RECORDED_MULTI30K_SECONDS
        seconds = {
            label: scale * value for label, value in zip(ours["news"][0], _RECORDED_NEWS[0], strict=True)
        }
        theirs["news"] = seconds, *_RECORDED_NEWS[1:]

    columns = [["Seconds", *ours["news"][0], "Peak memory of a process, MB", "Test BLEU"]]
    for name, (seconds, memory, bleu) in ours.items():
        columns.append([f"{name}: hybridmt", *seconds.values(), memory, bleu])
        if name in theirs:
            peer_seconds, peer_memory, peer_bleu = theirs[name]
            columns.append(["Moses", *peer_seconds.values(), peer_memory, peer_bleu])
            columns.append(
                ["Ratio", *(f"{peer_seconds[row] / seconds[row]:.0f}x" for row in seconds), "", ""]
            )
            peer = "Moses" if name == "Multi30k" else "Moses (scaled)"
            times, quality = (
                (seconds[WHOLE_BUILD], peer_seconds[WHOLE_BUILD]),
                f"BLEU {bleu:.1f} against {peer_bleu:.1f}",
            )
            setup.races.append(Race(f"Whole build, {name}", peer, *times, 20, quality))
    return list(zip(*columns, strict=True))


def measure_unseen_pairs(setup: Setup) -> Table:
    """Languages that no default was chosen on."""
    table: Table = [["Pair", "BLEU", "Moses' BLEU", "p", "chrF", "Moses' chrF"]]
    for language in ("fi", "ru") if setup.moses and setup.moses_baseline else ():
        pair = f"{language}-en"
        corpus, system, peer = (
            setup.data / "pairs" / pair,
            setup.scratch / pair,
            setup.scratch / f"{pair}-moses",
        )
        hybridmt("smt", "build", "--pair", pair, *corpus_options(corpus), "--out", system)
        run(setup.moses_baseline, language, "en", corpus, peer)
        scored = hybridmt(
            "compare", peer / "test.hyp", system, "--pair", pair, "--test", corpus / "test", "--json"
        )
        theirs, ours = json.loads(scored.output)
        table.append([pair, ours["bleu"], theirs["bleu"], ours["p_value"], ours["chrf"], theirs["chrf"]])
    return table


def measure_start(setup: Setup) -> Table:
    """What compiling the kernels costs, and how soon later commands answer."""
    system, fresh = setup.scratch / "sample", {"XDG_CACHE_HOME": setup.scratch / "user-cache"}

    def use_every_kernel() -> float:
        text, arpa = system.parent / "text", system.parent / "lm.arpa"
        text.write_text("a b c\n", encoding="utf-8")
        sample = ["--pair", "de-en", "--out", system.parent / "kept"]
        commands = [
            ["smt", "build", "--pair", "de-en", "--out", system],
            ["lm", "train", text, "--out", arpa],
            ["lm", "score", arpa, text],
            ["select", *sample, "--train", "sample:train", "--test", "sample:test", "--words", 500],
            ["coverage", "--pair", "de-en", "--train", "sample:train", "--test", "sample:test", "--bounds"],
            ["filter", *sample, "--clean", "sample:train", "--noisy", "sample:dev", "--method", "alignment"],
            ["compare", system, system, "--test", "sample:test", "--html", system.parent / "report.html"],
        ]
        return sum(hybridmt(*command, **fresh).seconds for command in commands)

    compiling = use_every_kernel() - use_every_kernel()
    table: Table = [
        ["Work", "Seconds"],
        ["Compiling all kernels", compiling],
        ["`--help`", hybridmt("--help").seconds],
    ]
    for built in [system, *sorted(setup.scratch.glob("*-system"))]:
        seconds = hybridmt("translate", built, text="Der Hund läuft.\n").seconds
        table.append([f"`translate`, one line, {built.name.removesuffix('-system')}", seconds])
    return table
