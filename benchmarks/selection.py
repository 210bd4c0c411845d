"""`select` on the news pool and on one ten times as large, beside the author's FDA if `fda` is on PATH."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks.measuring import Run, Setup, Table, hybridmt, run
from hybridmt.corpora.lines import read_lines
from hybridmt.text.encoding import encode_lines
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import Vocabulary

WORDS, COPIES = 500_000, 10
_COMMON_WORDS = 5000  # the others get a suffix in each copy


def _bigrams(lines: Iterable[str]) -> set[tuple[str, str]]:
    return {bigram for line in lines for bigram in pairwise(line.lower().split())}


def _tokenized(path: Path, language: str) -> list[str]:
    vocabulary = Vocabulary()
    rows = encode_lines(read_lines(path), Tokenizer(language), vocabulary).rows()
    return [" ".join(vocabulary.decode(row)) for row in rows]


def _copies(lines: list[str]) -> Iterator[str]:
    common = {word for word, _ in Counter(" ".join(lines).split()).most_common(_COMMON_WORDS)}
    marked = "".join(" ".join(w if w in common else w + "\0" for w in line.split()) + "\n" for line in lines)
    return (marked.replace("\0", f"_{copy}" if copy else "") for copy in range(COPIES))


def write_pools(news: Path, folder: Path) -> None:
    """The tokenised corpora `pool`, `tenfold` and `test`."""
    for language in ("de", "en"):
        pool = _tokenized(news / f"train.{language}.gz", language)
        for name, lines in (("pool", pool), ("test", _tokenized(news / f"test.{language}", language))):
            (folder / f"{name}.{language}").write_text("\n".join([*lines, ""]), encoding="utf-8")
        with (folder / f"tenfold.{language}").open("w", encoding="utf-8") as file:
            file.writelines(_copies(pool))


def _row(label: str, measured: Run, targets: Iterable[str], folder: Path) -> Sequence[object]:
    wanted = _bigrams(read_lines(folder / "test.en"))
    return [label, *measured[:2], f"{len(wanted & _bigrams(targets)) / len(wanted):.4f}"]


def ours(label: str, folder: Path, pool: str, *options: object, words: int = WORDS) -> Sequence[object]:
    corpora = ["--train", folder / pool, "--test", folder / "test.de", "--out", folder / "chosen"]
    measured = hybridmt("select", "--pair", "de-en", *corpora, "--words", words, "--tokenized", *options)
    return _row(label, measured, read_lines(folder / "chosen.en"), folder)


def theirs(label: str, folder: Path, pool: str) -> Sequence[object]:
    """It is given the reference, for its own report only, because it runs slower without."""
    files = [folder / f"{pool}.de", folder / "test.de", folder / f"{pool}.en", folder / "test.en"]
    measured = run("fda", "-v0", "-t", WORDS, *files)
    return _row(label, measured, (line.split("\t")[1] for line in measured.output.split("\n")[:-1]), folder)


def in_turn(*measures: Callable[[], Sequence[object]]) -> list[Sequence[object]]:
    """The run with the median time for each. They alternate, so that a slow spell hits all alike."""
    rounds = [[measure() for measure in measures] for _ in range(3)]
    return [sorted(rows, key=lambda row: row[1])[1] for rows in zip(*rounds, strict=True)]


def compare_selections(news: Path, folder: Path) -> Iterator[Sequence[object]]:
    ours("", folder, "test")  # compiles the kernels
    peer = [partial(theirs, "FDA in C", folder, "pool")] if shutil.which("fda") else []
    yield from in_turn(*peer, partial(ours, "`select`", folder, "pool"))
    yield ours("`select --reference-parameters`", folder, "pool", "--reference-parameters")
    yield ours("`select --random`", folder, "pool", "--random")
    corpora = ["--train", news / "train", "--test", news / "test", "--out", folder / "raw"]
    raw = hybridmt("select", "--pair", "de-en", *corpora, "--words", WORDS)
    yield _row("`select` on raw, gzipped text", raw, _tokenized(folder / "raw.en", "en"), folder)
    yield from in_turn(
        *(
            partial(ours, f"Tenfold: `select --threads {n}`", folder, "tenfold", "--threads", n)
            for n in (1, 2)
        )
    )
    if peer:
        yield theirs("Tenfold: FDA in C", folder, "tenfold")


def measure_selection(setup: Setup) -> Table:
    folder = setup.scratch / "selection"
    folder.mkdir()
    write_pools(setup.data / "news", folder)
    header = [f"{WORDS:,} source words", "Seconds", "Peak memory of a process, MB", "Bigram tcov"]
    return [header, *compare_selections(setup.data / "news", folder)]
