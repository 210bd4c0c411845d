"""The stages that are commands of their own, beside whichever peers are installed."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measuring import Setup, Table, hybridmt, run
from hybridmt.align.links import alignment_error_rate, parse_links
from hybridmt.corpora.lines import read_lines
from hybridmt.lm.arpa_reader import read_arpa
from hybridmt.moses.escaping import escape
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import Vocabulary


def _write(path: Path, lines: Iterator[str]) -> Path:
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def measure_lm(setup: Setup) -> Table:
    """A 6-gram ARPA file from the tokenised English side of news."""
    tokenizer = Tokenizer("en")
    lines = (
        escape(" ".join(tokenizer.tokenize(line))) for line in read_lines(setup.data / "news/train.en.gz")
    )
    text, ours, theirs = (
        _write(setup.scratch / "text", lines),
        setup.scratch / "a.arpa",
        setup.scratch / "b.arpa",
    )
    trained = hybridmt("lm", "train", text, "--tokenized", "--out", ours)
    table: Table = [
        ["Program", "Seconds", "Peak memory, MB", "Largest difference in log10 probability"],
        ["`hybridmt lm train`", *trained[:2], ""],
    ]
    if setup.moses:
        options = ["-o", 6, "-S", "2G", "-T", setup.scratch, "--text", text, "--arpa", theirs]
        peer, vocabulary = run(setup.moses / "bin/lmplz", *options), Vocabulary()
        first, second = (read_arpa(path, vocabulary) for path in (ours, theirs))
        table.append(["lmplz", *peer[:2], float(np.abs(first.log_probs - second.log_probs).max())])
    return table


def _alignments(setup: Setup) -> Iterator[tuple[str, float, str]]:
    """Each aligner's name, its seconds for both directions and their symmetrisation, and its links."""
    prefix = setup.scratch / "corpus"
    sides = [list(read_lines(setup.data / f"align/corpus.{language}.gz")) for language in ("de", "en")]
    for language, lines in zip(("de", "en"), sides, strict=True):
        _write(prefix.with_suffix(f".{language}"), map(escape, lines))
    for options in ([], ["--dense"]):
        ours = hybridmt("align", "--pair", "de-en", "--train", prefix, "--tokenized", *options)
        yield f"`{' '.join(['hybridmt align', *options])}`", ours.seconds, ours.output
    if shutil.which("fast_align") and shutil.which("atools"):
        joined = _write(setup.scratch / "joined", map(" ||| ".join, zip(*sides, strict=True)))
        runs = [run("fast_align", "-i", joined, "-d", "-o", "-v", *reverse) for reverse in ([], ["-r"])]
        paths = [
            _write(setup.scratch / f"links{n}", iter(each.output.splitlines())) for n, each in enumerate(runs)
        ]
        runs.append(run("atools", "-i", paths[0], "-j", paths[1], "-c", "grow-diag-final-and"))
        yield "fast_align", sum(each.seconds for each in runs), runs[-1].output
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
    return [
        ["Aligner", "Seconds", "Error rate"],
        *(
            [name, seconds, alignment_error_rate(parse_links(links.splitlines()[: gold.row_count]), gold)]
            for name, seconds, links in _alignments(setup)
        ),
    ]
