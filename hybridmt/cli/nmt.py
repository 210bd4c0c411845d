"""`hybridmt nmt`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hybridmt.cli import options
from hybridmt.cli.select import build_options

_FOLDER = click.Path(path_type=Path)
_DEV = "Pairs that choose the checkpoint.  [default: held out]"


@click.group()
def nmt() -> None:
    """Train and import neural systems."""


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(
        [
            click.option("--dev", multiple=True, metavar="CORPUS", help=_DEV),
            click.option("--test", multiple=True, metavar="CORPUS", help="Pairs to score the system on."),
            click.option("--minutes", type=float, help="Fit training into this time."),
            click.option("--steps", type=int, help="Train for this many steps.  [default: about 40 epochs]"),
            click.option(
                "--preset", type=click.Choice(["default", "paper"]), help="paper: the attentional LSTM."
            ),
            click.option(
                "--width", type=int, help="The size of the model's vectors.  [default: by the data]"
            ),
            click.option(
                "--layers", type=int, help="In the encoder, and in the decoder.  [default: by the data]"
            ),
            click.option(
                "--vocabulary-size", type=int, help="Pieces for both languages.  [default: by the data]"
            ),
            click.option("--batch-tokens", type=int, help="Pieces in a batch.  [default: by the data]"),
            click.option("--learning-rate", type=float, help="At its peak.  [default: by the width]"),
            click.option("--dropout", type=float, help="[default: by the data]"),
            click.option("--device", type=click.Choice(["auto", "cpu", "cuda", "mps"]), default="auto"),
            options.seed,
            options.encoding,
            options.threads,
        ]
    ):
        command = option(command)
    return command


def _together(recipe: Callable[..., Any], threads: int | None, **chosen: Any) -> Any:
    """The recipe's report, or None in all but the first of torchrun's processes."""
    from hybridmt.nmt.team import run_together

    return run_together(lambda each: recipe(threads=each, **chosen), chosen["settings"].device, threads)


@nmt.command()
@options.pair
@click.option("--train", multiple=True, required=True, metavar="CORPUS", help="Training pairs.")
@click.option("--mono", multiple=True, type=options.EXISTING_FILE, help="Target text to back-translate.")
@click.option(
    "--from", "start", type=_FOLDER, metavar="SYSTEM", help="A neural or imported system to fine-tune."
)
@click.option("--out", type=_FOLDER, help="The system folder.  [default: systems/nmt-PAIR]")
@build_options
@training_options
def train(**chosen: Any) -> None:
    """Train a Transformer, sized to the data and the hardware.

    If it is interrupted, the same command resumes from the last checkpoint. Under torchrun, the processes
    share each batch.
    """
    from hybridmt.recipes.adapting import SelectSettings
    from hybridmt.recipes.nmt_settings import TrainSettings

    chosen["selection"] = options.settings_from(SelectSettings, chosen)
    settings = options.settings_from(TrainSettings, chosen)
    from hybridmt.cli.summary import neural_summary
    from hybridmt.recipes.nmt_train import train_nmt

    if report := _together(train_nmt, settings=settings, **chosen):
        click.echo("\n".join(neural_summary(report)))


@nmt.command()
@click.option("--pair", default="de-en", metavar="SRC-TGT", help="The languages.")
@click.option(
    "--clean", multiple=True, metavar="CORPUS", help="Trusted pairs.  [default: the bundled sample]"
)
@click.option("--noisy", multiple=True, metavar="CORPUS", help="Pairs of which some are wrong.")
@click.option(
    "--teacher",
    type=_FOLDER,
    metavar="SYSTEM",
    help="A neural or imported system.  [default: one is trained]",
)
@click.option("--teacher-minutes", type=float, help="The teacher's budget.  [default: as the student's]")
@click.option(
    "--recipe",
    type=click.Choice(["filtered", "plain", "pair-trust", "token-trust", "sequence"]),
    help="How the student treats the noisy pairs.  [default: filtered]",
)
@click.option(
    "--lambda",
    "lambdas",
    type=float,
    multiple=True,
    help="The teacher's share; repeat to sweep.  [default: 0.25 on filtered data, else 0.5]",
)
@click.option("--temperature", type=float, default=1.0, help="Softens both distributions in the KL term.")
@click.option("--top-k", type=int, default=16, help="The teacher's pieces cached per token; 0 is exact KL.")
@click.option("--cache-gigabytes", type=float, default=4.0, help="The most that this cache may take.")
@click.option("--upsample", type=int, help="Repeats of the clean data.  [default: to make a third of all]")
@click.option("--baselines", is_flag=True, help="Also train the paper's baselines: a dozen more models.")
@click.option("--out", type=_FOLDER, help="The student's folder.  [default: systems/student-PAIR]")
@training_options
def distill(**chosen: Any) -> None:
    """Learn from noisy data, guided by a teacher that saw only clean data.

    --minutes and --steps hold for each model. --width and --layers shape the student, which is otherwise
    like its teacher. An imported teacher only translates the noisy sources, for a student with pieces and a
    shape of its own. If it is interrupted, the same command resumes.
    """
    from hybridmt.recipes.nmt_settings import DistillSettings, TrainSettings

    settings = options.settings_from(TrainSettings, chosen)
    distillation = options.settings_from(DistillSettings, chosen)
    from hybridmt.cli.summary import neural_summary
    from hybridmt.evaluation.tables import print_comparisons
    from hybridmt.recipes.distill import distill

    if report := _together(distill, settings=settings, distillation=distillation, **chosen):
        print_comparisons(report.comparisons)
        click.echo(f"\nThe student with lambda {report.chosen_lambda:g} is kept.")
        click.echo("\n".join(neural_summary(report.student)))


@nmt.command("import")
@click.argument("model")
@options.pair
@click.option("--out", type=_FOLDER, required=True, help="The system folder.")
@click.option("--revision", help="A branch, tag or commit on the hub.  [default: main]")
@click.option("--source-code", help="The model's code for the source language.  [default: by the pair]")
@click.option("--target-code", help="The model's code for the target language.  [default: by the pair]")
@click.option("--prefix", help="The text that a T5 model reads before each sentence.  [default: by the pair]")
@click.option("--licence", "--license", help="The licence to record.  [default: from the model's card]")
@click.option("--quantize", is_flag=True, help="Use 8-bit weights: over twice as fast, and a little worse.")
@options.threads
def import_command(**chosen: Any) -> None:
    """Make a system of a pretrained Marian (OPUS-MT), M2M, NLLB or T5 model.

    MODEL is a folder, or a name on the Hugging Face hub such as Helsinki-NLP/opus-mt-de-en. None of its
    code is run.
    """
    from hybridmt.recipes.nmt_import import import_model

    report = import_model(**chosen)
    origin = report.origin
    runs = f"CTranslate2, {report.quantization}" if report.quantization else "torch"
    click.echo(f"Imported {origin.name} for {report.pair} into {report.folder}")
    click.echo(f"  Licence   {origin.licence or 'not stated'}")
    if origin.revision:
        click.echo(f"  Revision  {origin.revision}")
    click.echo(f"  Weights   {report.weights / 1e6:,.1f} million, run by {runs}")
