"""`hybridmt translate`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

import hybridmt
from hybridmt.cli import options

if TYPE_CHECKING:
    from hybridmt.core.protocols import Candidate

_BATCH_LINES, _BATCH_CANDIDATES = 2_000, 50_000  # whichever comes first bounds the memory
_CLUSTER_BATCHES = 20  # at once, to keep many workers busy


@click.command()
@click.argument("system", type=click.Path(path_type=Path))
@click.option(
    "-i", "--input", "source", type=options.FILE_OR_STDIN, default="-", help="Text, PO or XLIFF; - is stdin."
)
@click.option(
    "-o", "--output", type=options.FILE_OR_STDOUT, default="-", help="Its translation; - is stdout."
)
@click.option(
    "--nbest", type=click.IntRange(min=1), metavar="N", help="Print up to N translations of each line."
)
@click.option("--tokenized", is_flag=True, help="Read and write the system's own tokens.")
@click.option("--explain", is_flag=True, help="Show the phrases and scores behind each translation.")
@click.option("--glossary", metavar="FILE", help="Terms that must be used: a TSV, CSV or TBX file.")
@click.option("--glossary-encoding", metavar="TEXT", help="The glossary's encoding.  [default: --encoding]")
@click.option(
    "--pop-limit",
    type=int,
    metavar="N",
    help="SMT: hypotheses per stack; fewer is faster.  [default: as built]",
)
@click.option(
    "--mbr-size", type=int, metavar="N", help="SMT: translations that MBR chooses among; 1 is fastest."
)
@options.encoding
@options.threads
@options.scheduler
def translate(
    system: Path,
    source: Path,
    output: Path,
    nbest: int | None,
    tokenized: bool,
    explain: bool,
    glossary: str | None,
    glossary_encoding: str | None,
    pop_limit: int | None,
    mbr_size: int | None,
    encoding: str,
    threads: int | None,
    scheduler: str | None,
) -> None:
    """Translate text, one line out for each line in, or fill a PO or XLIFF file.

    In a pipe, lines are answered as they arrive. With --nbest, each output line is
    `line number from 0 ||| translation ||| feature values ||| score`.

    Of a PO or XLIFF file, only the untranslated units change. They are marked as needing review.
    """
    from hybridmt.corpora.lines import EncodingError
    from hybridmt.recipes.fill import can_fill, fill_file
    from hybridmt.runtime.files import check_outputs
    from hybridmt.runtime.progress import log
    from hybridmt.runtime.shards import scheduled_by

    fills = can_fill(source)
    if fills and (nbest or tokenized or explain):
        raise hybridmt.UserError("--nbest, --tokenized and --explain are for lines of text, not PO or XLIFF.")
    if nbest and explain:
        raise hybridmt.UserError("--explain describes the one best translation. Leave out --nbest.")
    if explain and scheduler is not None:
        raise hybridmt.UserError("--explain works on this machine alone. Leave out --scheduler.")
    terms = None
    if glossary:
        from hybridmt.corpora.bilingual import bilingual_file

        terms = bilingual_file(glossary)
    check_outputs([output], [source, terms[0]] if terms else [source])
    try:
        loaded = hybridmt.load(
            system,
            threads=threads,
            glossary=glossary,
            encoding=glossary_encoding or encoding,
            pop_limit=pop_limit,
            mbr_size=mbr_size,
            scheduler=scheduler,
        )
    except EncodingError as error:  # --encoding would apply to the input too
        raise hybridmt.UserError(str(error).replace("--encoding", "--glossary-encoding")) from error
    click.get_current_context().with_resource(scheduled_by(scheduler))  # one connection for all batches
    if fills:
        filled, kept = fill_file(loaded, source, output, encoding=encoding)
        log.info("Filled %d of %d units and marked them as needing review.", filled, filled + kept)
        return

    def answer(lines: list[str], first: int) -> Iterable[str]:
        if nbest:
            return _nbest_lines(loaded.nbest(lines, nbest, tokenized=tokenized), first)
        if explain:
            from hybridmt.cli.explain import explain_lines

            return explain_lines(loaded, lines, first=first, tokenized=tokenized)
        return (line + "\n" for line in loaded.translate(lines, tokenized=tokenized))

    most = max(1, min(_BATCH_LINES, _BATCH_CANDIDATES // (nbest or 1)))
    _stream(source, output, encoding, most * (_CLUSTER_BATCHES if scheduler else 1), answer)


def _stream(
    source: Path, output: Path, encoding: str, most: int, answer: Callable[[list[str], int], Iterable[str]]
) -> None:
    """Write the answer to each batch of lines, which is asked for with the number of its first."""
    from hybridmt.corpora.lines import file_batches
    from hybridmt.runtime.files import STANDARD_STREAM, writing_text
    from hybridmt.runtime.progress import progress

    with writing_text(output) as sink, ExitStack() as stack:
        # A bar would garble text that is being typed, or that goes to the screen, perhaps through a pipe.
        typed = source == STANDARD_STREAM and sys.stdin.isatty()
        shows_bar = not typed and (sink is not sys.stdout or sink.seekable()) and not sink.isatty()
        advance = stack.enter_context(progress("Translating lines")) if shows_bar else lambda _: None
        done = 0
        for lines in file_batches(source, encoding, most):
            sink.writelines(answer(lines, done))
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
