"""`hybridmt lm`."""

import sys
from pathlib import Path

import click

from hybridmt.cli import options
from hybridmt.runtime.progress import log

_language = click.option("--lang", default="en", help="The language whose rules tokenise the text.")


@click.group()
def lm() -> None:
    """Train and query n-gram language models."""


@lm.command()
@click.argument("files", nargs=-1, required=True, type=options.FILE_OR_STDIN)
@click.option("--order", type=click.IntRange(1, 6), default=6, help="The longest n-gram.")
@click.option(
    "--out",
    required=True,
    type=options.FILE_OR_STDOUT,
    help="An ARPA file, which .gz and the like compress; or a .hlm file, which `lm score` opens at once.",
)
@_language
@options.tokenized
@options.encoding
@options.threads
@options.memory
def train(
    files: tuple[Path, ...],
    order: int,
    out: Path,
    lang: str,
    tokenized: bool,
    encoding: str,
    threads: int | None,
    memory: str | None,
) -> None:
    """Estimate a modified Kneser-Ney model from text."""
    from hybridmt.recipes.lm import train_lm

    sizes = train_lm(
        files,
        out,
        order=order,
        language=None if tokenized else lang,
        encoding=encoding,
        threads=threads,
        memory=memory,
    )
    log.info("Wrote %s n-grams to %s.", f"{sum(sizes):,}", out)


@lm.command()
@click.argument("model", type=options.EXISTING_FILE)
@click.argument("file", type=options.FILE_OR_STDIN)
@_language
@options.tokenized
@options.encoding
@options.threads
def score(model: Path, file: Path, lang: str, tokenized: bool, encoding: str, threads: int | None) -> None:
    """Print each line's log10 probability.

    MODEL is a .hlm file, an ARPA file or a KenLM binary. The perplexity of the whole FILE goes to stderr.
    """
    from hybridmt.recipes.lm import score_lm

    scores = score_lm(model, file, language=None if tokenized else lang, encoding=encoding, threads=threads)
    sys.stdout.writelines(f"{log_prob:.6f}\n" for log_prob in scores.log_probs.tolist())
    sys.stdout.flush()
    log.info(
        "Perplexity %.2f over %d tokens, %d of them unknown.",
        scores.perplexity,
        scores.tokens,
        scores.unknown,
    )
