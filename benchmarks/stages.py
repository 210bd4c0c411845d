"""The stages that are commands of their own, beside whichever peers are installed."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measuring import Race, Run, Setup, Table, hybridmt, run
from hybridmt.align.links import alignment_error_rate, parse_links
from hybridmt.corpora.lines import read_lines
from hybridmt.moses.escaping import escape
from hybridmt.text.tokenizer import Tokenizer

_LMPLZ_MEMORY = "1G"


def _write(path: Path, lines: Iterator[str]) -> Path:
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def _kenlm(setup: Setup, programs: Path, text: Path) -> Iterator[tuple[str, Run]]:
    """lmplz alone, and then the ways to a probing binary, which is the quickest kind to build."""
    arpa, binary = setup.scratch / "theirs.arpa", setup.scratch / "theirs.bin"
    lmplz = [programs / "lmplz", "-o", 6, "-S", _LMPLZ_MEMORY, "-T", setup.scratch, "--text", text]
    estimated = run(*lmplz, "--arpa", arpa)
    yield "lmplz, to ARPA", estimated
    built = run(programs / "build_binary", arpa, binary)
    peak = max(estimated.peak_megabytes, built.peak_megabytes)
    yield "lmplz, then build_binary", Run(estimated.seconds + built.seconds, peak, "", "")
    binary.unlink()
    commands = lmplz, [programs / "build_binary", "/dev/stdin", binary]
    yield (
        "lmplz piped into build_binary",
        run("sh", "-c", " | ".join(shlex.join(map(str, each)) for each in commands)),
    )


def measure_lm(setup: Setup) -> Table:
    """A 6-gram model of the tokenised English side of news, and the scores that it gives the dev set."""
    tokenizer = Tokenizer("en")
    text, dev = (
        _write(
            setup.scratch / Path(name).stem,
            (escape(" ".join(tokenizer.tokenize(line))) for line in read_lines(setup.data / "news" / name)),
        )
        for name in ("train.en.gz", "dev.en")
    )
    arpa, mapped = setup.scratch / "ours.arpa", setup.scratch / "ours.hlm"

    def train(source: Path, out: Path) -> Run:
        out.unlink(missing_ok=True)
        return hybridmt("lm", "train", source, "--tokenized", "--out", out)

    def score(model: Path) -> Run:
        return hybridmt("lm", "score", model, dev, "--tokenized")

    train(dev, arpa), score(arpa)  # compiles the kernels
    ours, scored = train(text, mapped), score(mapped)
    runs = {
        "`lm train`, to .hlm": ours,
        "`lm train`, to ARPA": train(text, arpa),
        "`lm score` of the dev set, with .hlm": scored,
        "`lm score` of the dev set, with ARPA": score(arpa),
    }
    table: Table = [
        ["Program", "Seconds", "Peak memory, MB"],
        *([name, *each[:2]] for name, each in runs.items()),
    ]
    if setup.moses:
        peers = dict(_kenlm(setup, setup.moses / "bin", text))
        table += [[name, *each[:2]] for name, each in peers.items()]
        first, second = (
            np.array(each.output.split(), float) for each in (scored, score(setup.scratch / "theirs.arpa"))
        )
        quality = f"log10 probabilities of dev sentences differ by at most {np.abs(first - second).max():.0e}"
        fastest = min(each.seconds for name, each in peers.items() if "build_binary" in name)
        setup.races.append(
            Race("6-gram language model", "lmplz and build_binary", ours.seconds, fastest, 2, quality)
        )
    for path in (*setup.scratch.glob("ours.*"), *setup.scratch.glob("theirs.*")):
        path.unlink()
    return table


def _symmetrised(directions: list[Path]) -> Run:
    return run("atools", "-i", directions[0], "-j", directions[1], "-c", "grow-diag-final-and")


def _alignments(setup: Setup) -> Iterator[tuple[str, float, str]]:
    """Each aligner's name, its seconds for both directions and their symmetrisation, and its links."""
    prefix = setup.scratch / "corpus"
    sides = [list(read_lines(setup.data / f"align/corpus.{language}.gz")) for language in ("de", "en")]
    for language, lines in zip(("de", "en"), sides, strict=True):
        _write(prefix.with_suffix(f".{language}"), map(escape, lines))
    for options in ([], ["--dense"]):
        ours = hybridmt("align", "--pair", "de-en", "--train", prefix, "--tokenized", *options)
        yield f"`{' '.join(['hybridmt align', *options])}`", ours.seconds, ours.output
    joined = _write(setup.scratch / "joined", map(" ||| ".join, zip(*sides, strict=True)))
    directions = [setup.scratch / "forward", setup.scratch / "reverse"]
    if shutil.which("fast_align") and shutil.which("atools"):
        runs = [run("fast_align", "-i", joined, "-d", "-o", "-v", *reverse) for reverse in ([], ["-r"])]
        for path, each in zip(directions, runs, strict=True):
            path.write_text(each.output, encoding="utf-8")
        runs.append(_symmetrised(directions))
        yield "fast_align", sum(each.seconds for each in runs), runs[-1].output
    if shutil.which("eflomal-align") and shutil.which("atools"):
        runs = [run("eflomal-align", "--overwrite", "-i", joined, "-f", directions[0], "-r", directions[1])]
        runs.append(_symmetrised(directions))
        yield "eflomal", sum(each.seconds for each in runs), runs[-1].output
    if setup.moses and (setup.moses / "tools/mgiza").exists():
        options = "-f de -e en -last-step 3 -alignment grow-diag-final-and -mgiza -mgiza-cpus 1 -parallel"
        peer = run(
            setup.moses / "scripts/training/train-model.perl",
            *options.split(),
            *["-giza-option", "m1=7,m2=5,mh=7,m3=5,m4=5,maxfertility=10", "-corpus", prefix],
            *["-root-dir", setup.scratch / "mgiza", "-external-bin-dir", setup.moses / "tools"],
        )
        links = setup.scratch / "mgiza/model/aligned.grow-diag-final-and"
        yield "mkcls and mgiza", peer.seconds, links.read_text(encoding="utf-8")


def measure_alignment(setup: Setup) -> Table:
    gold = parse_links(read_lines(setup.data / "align/gold-first-100.txt"))
    results = {
        name: (seconds, alignment_error_rate(parse_links(links.splitlines()[: gold.row_count]), gold))
        for name, seconds, links in _alignments(setup)
    }
    if "fast_align" in results:
        seconds, error_rate = results["`hybridmt align`"]
        peers = [f"{name}'s {results[name][1]:.1f}" for name in ("fast_align", "eflomal") if name in results]
        quality = f"error rate {error_rate:.1f} against {' and '.join(peers)}"
        setup.races.append(
            Race("Word alignment", "fast_align", seconds, results["fast_align"][0], 2, quality)
        )
    return [["Aligner", "Seconds", "Error rate"], *([name, *result] for name, result in results.items())]
