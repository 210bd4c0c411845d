"""`hybridmt select`."""

from collections.abc import Callable
from typing import Any

import click

from hybridmt.cli import options

_COUNT = click.IntRange(min=1)


def build_options(command: Callable[..., None]) -> Callable[..., None]:
    """Selection's options in the commands that build a system."""
    decorators = [
        click.option(
            "--select", type=int, metavar="N", help="Train on the N pairs that suit the test source."
        ),
        click.option(
            "--select-words", type=int, metavar="N", help="Or on pairs with N source tokens in all."
        ),
        click.option(
            "--adapt-to", multiple=True, metavar="FILE", help="Source text to select for, in place of --test."
        ),
        click.option("--select-random", is_flag=True, help="Select at random, as a control."),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


@click.command()
@options.pair
@click.option("--train", multiple=True, required=True, metavar="CORPUS", help="The pool. May be repeated.")
@click.option(
    "--test",
    multiple=True,
    required=True,
    metavar="CORPUS|FILE",
    help="The text to adapt to. Only its source is read. May be repeated.",
)
@click.option("--sentences", type=_COUNT, help="Select this many pairs.")
@click.option("--words", type=_COUNT, help="Select this many source tokens.")
@click.option("--out", required=True, metavar="PREFIX", help="Writes PREFIX.SRC, PREFIX.TGT, PREFIX.scores.")
@click.option("--mono", multiple=True, type=options.EXISTING_FILE, help="Target text to select LM data from.")
@click.option("--lm-sentences", type=_COUNT, help="Write this many lines of --mono to PREFIX.lm.TGT.")
@click.option("--shards", type=click.IntRange(1, 10_000), help="[default: one for each million pairs]")
@click.option("--random", "at_random", is_flag=True, help="Select at random, as a control.")
@click.option("--tune-on", metavar="CORPUS", help="First search for the parameters that cover this dev set.")
@click.option("--trials", type=_COUNT, default=80, help="Selections that the search may try.")
@click.option("--reference-parameters", is_flag=True, help="Start from the defaults of the author's FDA.")
@click.option("-n", "--order", type=int, help="The longest n-gram.")
@click.option("-i", "--idf-exponent", type=float, help="How much rare n-grams are preferred.")
@click.option("-l", "--ngram-exponent", type=float, help="How much long n-grams are preferred.")
@click.option("-d", "--decay", type=float, help="An n-gram's value is multiplied by this when it is chosen.")
@click.option(
    "-c", "--decay-exponent", type=float, help="And is divided by (1 + times chosen) to this power."
)
@click.option("-s", "--length-exponent", type=float, help="How much short sentences are preferred.")
@click.option("-t", "--target-decay", type=float, help="How much new target bigrams count; 0 turns it off.")
@options.tokenized
@options.seed
@options.encoding
@options.threads
@options.memory
@options.scheduler
def select(
    sentences: int | None,
    words: int | None,
    shards: int | None,
    at_random: bool,
    reference_parameters: bool,
    seed: int,
    **inputs: Any,
) -> None:
    """Pick the training pairs that a text to be translated needs, with parfda.

    Pairs are written best first, as they stood in the input. PREFIX.scores has the line number of each, and
    the logarithm of its score. The parameters' defaults are printed with the result.
    """
    if (sentences is None) == (words is None):
        raise click.UsageError("Give either --sentences or --words.")
    from dataclasses import replace

    from hybridmt.recipes.select import select_data
    from hybridmt.selection.settings import REFERENCE, Budget, Parameters, Plan

    parameters = REFERENCE if reference_parameters else Parameters()
    given = {name: value for name in vars(parameters) if (value := inputs.pop(name)) is not None}
    budget = Budget(words or sentences or 0, in_words=words is not None)
    report = select_data(plan=Plan(budget, replace(parameters, **given), shards, at_random, seed), **inputs)
    for unit, chosen in (("pairs", report.pairs), ("lines of LM text", report.mono)):
        if chosen:
            selection, shard_count = chosen.selection, f"{chosen.shards} shard{'s' * (chosen.shards > 1)}"
            click.echo(
                f"Selected {len(selection.lines):,} of {chosen.pool_lines:,} {unit}, with "
                f"{selection.lengths.sum():,} of {chosen.pool_words:,} words, in {shard_count}."
            )
            if chosen.passed_over:
                click.echo(f"  Passed over for a blank line: {chosen.passed_over:,}")
    click.echo(f"Written: {', '.join(map(click.format_filename, report.files))}")
    if not at_random:
        click.echo(f"Parameters: {report.parameters}")
