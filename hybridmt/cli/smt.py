"""`hybridmt smt`."""

from pathlib import Path
from typing import Any

import click

from hybridmt.cli import options
from hybridmt.cli.moses import installation_options
from hybridmt.cli.select import build_options


@click.group()
def smt() -> None:
    """Build phrase-based systems."""


@smt.command()
@options.pair
@click.option(
    "--train", multiple=True, metavar="CORPUS", help="Training pairs.  [default: the bundled sample]"
)
@click.option(
    "--dev", multiple=True, metavar="CORPUS", help="Pairs to tune on.  [default: held out of --train]"
)
@click.option("--test", multiple=True, metavar="CORPUS", help="Pairs to score the system on.")
@click.option(
    "--mono", multiple=True, type=options.EXISTING_FILE, help="More target text for the language model."
)
@click.option(
    "--out", type=click.Path(path_type=Path), help="The system folder.  [default: systems/smt-PAIR]"
)
@click.option(
    "--engine",
    type=click.Choice(["native", "moses"]),
    default="native",
    help="moses runs Moses, mgiza, KenLM and nplm; see `hybridmt moses image`.",
)
@click.option(
    "--aligner", type=click.Choice(["native", "mgiza"]), help="What links words, if not the engine's own."
)
@click.option(
    "--preset",
    metavar="NAME",
    help="The parfda paper's settings: paper, paper-nplm, paper-bilingual-nplm or paper-kenlm-nplm. "
    "With -unsplit at its end, each keeps hyphenated words whole.",
)
@installation_options
@build_options
@click.option(
    "--select-lm",
    type=int,
    metavar="N",
    help="Select N lines of --mono and of the pairs left over for the LM.",
)
@click.option("--dev-size", type=int, help="Tune on a sample of this many dev pairs.  [default: 5000]")
@click.option("--max-length", type=int, help="Drop training pairs with more tokens.  [default: 126]")
@click.option(
    "--split-hyphens/--keep-hyphens",
    default=None,
    help="Whether hyphenated words are split, as they are by default.",
)
@click.option(
    "--back-off/--no-back-off",
    default=None,
    help="Translate rare and unknown words by their known parts and stems, as by default.",
)
@click.option("--lm-order", type=int, help="The language model's longest n-gram.  [default: 6]")
@click.option("--ngram-lm/--no-ngram-lm", default=None, help="Use the n-gram model, as by default.")
@click.option(
    "--class-lm/--no-class-lm", default=None, help="Add an n-gram model of word classes, as by default."
)
@click.option(
    "--pair-lm/--no-pair-lm",
    default=None,
    help="Add one of the classes of linked source and target words, as by default.",
)
@click.option(
    "--neural-lm",
    multiple=True,
    type=click.Choice(["target", "bilingual"]),
    help="Add a neural language model; bilingual ones also see the source. May be repeated.",
)
@click.option("--neural-lm-epochs", type=int, help="Passes of its training, if not the engine's choice.")
@click.option("--max-phrase-length", type=int, help="The longest phrase, in tokens.  [default: 7]")
@click.option(
    "--smooth-phrases/--no-smooth-phrases",
    default=None,
    help="Smooth the phrase probabilities, as the native engine does by default.",
)
@click.option(
    "--tuner",
    type=click.Choice(["expected-bleu", "pro"]),
    help="How weights are fitted: by expected BLEU, or by PRO with --preset or --engine moses.",
)
@click.option("--tune-iterations", type=int, help="Stop tuning after this many at the latest.  [default: 21]")
@click.option("--pop-limit", type=int, help="Hypotheses kept per stack.  [default: 200]")
@click.option(
    "--distortion-limit",
    type=int,
    help="The longest jump in the source: 8; 10 with a bilingual LM; 6 with --preset or --engine moses.",
)
@click.option(
    "--mbr-size", type=int, help="Hypotheses that MBR chooses among; 1 turns it off.  [default: 200]"
)
@options.seed
@options.encoding
@options.threads
@options.memory
@options.scheduler
def build(
    pair: str,
    train: tuple[str, ...],
    dev: tuple[str, ...],
    test: tuple[str, ...],
    mono: tuple[Path, ...],
    adapt_to: tuple[str, ...],
    out: Path | None,
    moses: Path | None,
    moses_image: str | None,
    encoding: str,
    threads: int | None,
    memory: str | None,
    scheduler: str | None,
    **chosen: Any,
) -> None:
    """Turn raw parallel text into a tuned system.

    A CORPUS is a prefix (data/train finds data/train.de and data/train.en.gz), two files as SOURCE,TARGET,
    or a name such as multi30k:train or wmt19. --train, --dev, --test and --mono may be repeated.
    Finished steps are cached: running the command again resumes it.
    """
    from hybridmt.cli.summary import build_summary
    from hybridmt.recipes.adapting import SelectSettings
    from hybridmt.recipes.smt_build import build_smt
    from hybridmt.recipes.smt_settings import BuildSettings
    from hybridmt.smt.decoder.settings import SearchSettings

    chosen["search"] = options.settings_from(SearchSettings, chosen)
    chosen["selection"] = options.settings_from(SelectSettings, chosen)
    settings = options.settings_from(BuildSettings, chosen)
    report = build_smt(
        pair,
        train,
        dev,
        test,
        mono,
        adapt_to=adapt_to,
        out=out,
        settings=settings,
        moses=moses,
        moses_image=moses_image,
        encoding=encoding,
        threads=threads,
        memory=memory,
        scheduler=scheduler,
    )
    click.echo("\n".join(build_summary(report)))
