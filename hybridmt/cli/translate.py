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


@click.command()
@click.argument("system", type=click.Path(path_type=Path))
@click.option("-i", "--input", "source", type=options.EXISTING_FILE, help="The text.  [default: stdin]")
@click.option("-o", "--output", type=options.NEW_FILE, help="Where the translation goes.  [default: stdout]")
@click.option(
    "--nbest", type=click.IntRange(min=1), metavar="N", help="Print up to N translations of each line."
)
@click.option("--tokenized", is_flag=True, help="Read and write the system's own tokens.")
@options.encoding
@options.threads
def translate(
    system: Path,
    source: Path | None,
    output: Path | None,
    nbest: int | None,
    tokenized: bool,
    encoding: str,
    threads: int | None,
) -> None:
    """Translate text, one line out for each line in.

    In a pipe, lines are answered as they arrive. With --nbest, each output line is
    `line number from 0 ||| translation ||| feature values ||| score`.
    """
    from hybridmt.corpora.lines import file_batches, stream_batches
    from hybridmt.runtime.files import writing_text
    from hybridmt.runtime.progress import progress

    if source and output and output.is_file() and output.samefile(source):
        raise hybridmt.UserError(f"{output} is the input too, and would be lost. Give -o another name.")
    loaded = hybridmt.load(system, threads=threads)
    batches = (
        file_batches(source, encoding) if source else stream_batches(sys.stdin.buffer, "The input", encoding)
    )
    with ExitStack() as stack:
        sink = stack.enter_context(writing_text(output)) if output else sys.stdout
        if output:
            stack.enter_context(progress("Translating"))
        done = 0
        for lines in batches:
            if nbest:
                sink.writelines(_nbest_lines(loaded.nbest(lines, nbest, tokenized=tokenized), done))
            else:
                sink.writelines(line + "\n" for line in loaded.translate(lines, tokenized=tokenized))
            sink.flush()
            done += len(lines)


def _nbest_lines(lists: list[list[Candidate]], first: int) -> Iterator[str]:
    for number, candidates in enumerate(lists, start=first):
        for text, features, score in candidates:
            values = " ".join(
                f"{name}= {' '.join(map('{:g}'.format, each))}" for name, each in features.items()
            )
            yield f"{number} ||| {text} ||| {values} ||| {score:g}\n"
