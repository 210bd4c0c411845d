"""`hybridmt align`."""

import sys

import click

from hybridmt.cli import options


@click.command()
@options.pair
@click.option("--train", required=True, metavar="CORPUS", help="The corpus to align.")
@options.tokenized
@click.option(
    "--with-tokens", is_flag=True, help="Print source tokens, target tokens and links, tab-separated."
)
@click.option("--dense", is_flag=True, help="Leave few words unlinked, as phrase extraction needs.")
@options.encoding
@options.threads
@options.memory
@options.scheduler
def align(
    pair: str,
    train: str,
    tokenized: bool,
    with_tokens: bool,
    dense: bool,
    encoding: str,
    threads: int | None,
    memory: str | None,
    scheduler: str | None,
) -> None:
    """Link the words of a parallel corpus.

    Prints a line for every pair. The link i-j joins source token i to target token j, counted from 0.
    Raw text is tokenised first, and --with-tokens shows the tokens that the positions refer to.
    """
    from hybridmt.align.aligner import ACCURATE, DENSE
    from hybridmt.recipes.align import align

    settings = DENSE if dense else ACCURATE
    corpus = align(
        pair,
        train,
        tokenized=tokenized,
        settings=settings,
        encoding=encoding,
        threads=threads,
        memory=memory,
        scheduler=scheduler,
    )
    sys.stdout.writelines(line + "\n" for line in corpus.lines(with_tokens))
    sys.stdout.flush()
