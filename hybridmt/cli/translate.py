"""`hybridmt translate`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

import hybridmt
from hybridmt.cli import options

if TYPE_CHECKING:
    from hybridmt.core.protocols import Candidate

_BATCH_LINES, _BATCH_CANDIDATES = 2_000, 50_000  # whichever comes first bounds the memory


@click.command()
@click.argument("system", type=click.Path(path_type=Path))
@click.option(
    "-i", "--input", "source", type=options.FILE_OR_STDIN, default="-", help="The text; - is stdin."
)
@click.option(
    "-o", "--output", type=options.FILE_OR_STDOUT, default="-", help="Its translation; - is stdout."
)
@click.option(
    "--nbest", type=click.IntRange(min=1), metavar="N", help="Print up to N translations of each line."
)
@click.option("--tokenized", is_flag=True, help="Read and write the system's own tokens.")
@options.encoding
@options.threads
def translate(
    system: Path,
    source: Path,
    output: Path,
    nbest: int | None,
    tokenized: bool,
    encoding: str,
    threads: int | None,
) -> None:
    """Translate text, one line out for each line in.

    In a pipe, lines are answered as they arrive. With --nbest, each output line is
    `line number from 0 ||| translation ||| feature values ||| score`.
    """
    from hybridmt.corpora.lines import file_batches
    from hybridmt.runtime.files import STANDARD_STREAM, check_outputs, writing_text
    from hybridmt.runtime.progress import progress

    check_outputs([output], [source])
    loaded = hybridmt.load(system, threads=threads)
    batch_lines = max(1, min(_BATCH_LINES, _BATCH_CANDIDATES // (nbest or 1)))
    with writing_text(output) as sink, ExitStack() as stack:
        # A bar would garble text that is being typed, or that goes to the screen, perhaps through a pipe.
        typed = source == STANDARD_STREAM and sys.stdin.isatty()
        shows_bar = not typed and (sink is not sys.stdout or sink.seekable()) and not sink.isatty()
        advance = stack.enter_context(progress("Translating lines")) if shows_bar else lambda _: None
        done = 0
        for lines in file_batches(source, encoding, batch_lines):
            if nbest:
                sink.writelines(_nbest_lines(loaded.nbest(lines, nbest, tokenized=tokenized), done))
            else:
                sink.writelines(line + "\n" for line in loaded.translate(lines, tokenized=tokenized))
            sink.flush()
            advance(len(lines))
            done += len(lines)


def _nbest_lines(lists: list[list[Candidate]], first: int) -> Iterator[str]:
    for number, candidates in enumerate(lists, start=first):
        for text, features, score in candidates:
            values = " ".join(
                f"{name}= {' '.join(map('{:g}'.format, each))}" for name, each in features.items()
            )
            yield f"{number} ||| {text} ||| {values} ||| {score:g}\n"
