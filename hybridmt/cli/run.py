"""`hybridmt run` and `hybridmt examples`."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hybridmt.cli import options

if TYPE_CHECKING:
    from hybridmt.recipes.experiment import StudyReport
    from hybridmt.recipes.experiment_plan import Prospect


def _by_name(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, list[str]]:
    data: dict[str, list[str]] = {}
    for name, equals, spec in (text.partition("=") for text in texts):
        if not equals:
            raise click.BadParameter(f"Write NAME=CORPUS, such as train={name}.")
        data.setdefault(name, []).append(spec)
    return data


@click.command()
@click.argument("file", metavar="EXPERIMENT.toml", type=options.EXISTING_FILE)
@click.option("--dry-run", is_flag=True, help="Check the file, and show what is cached and what would run.")
@click.option(
    "--variant", "variants", multiple=True, metavar="NAME", help="Apply the file's [variants.NAME]."
)
@click.option(
    "--data",
    multiple=True,
    metavar="NAME=CORPUS",
    callback=_by_name,
    help="Take this corpus for a key of [data] or a named test set; NAME= takes none.",
)
@click.option(
    "--set", "changes", multiple=True, metavar="KEY=VALUE", help="Change a key, as in systems.smt.lm-order=5."
)
@click.option(
    "--out", type=click.Path(path_type=Path), help="The study's folder.  [default: runs/NAME beside the file]"
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables.")
@options.threads
@options.memory
@options.scheduler
def run(as_json: bool, **chosen: Any) -> None:
    """Build and compare the systems of a study that one file describes.

    Only what is not up to date is built, so running it again resumes it, or just prints the table.
    --variant, --data and --set may be repeated. `hybridmt examples` gives two such files.
    """
    from dataclasses import asdict

    from hybridmt.recipes.experiment import run_experiment

    report = run_experiment(**chosen)
    if as_json:
        rows = list(map(asdict, report.plan)) if chosen["dry_run"] else report.rows()
        click.echo(json.dumps(rows, indent=1, ensure_ascii=False))
    elif chosen["dry_run"]:
        _print_plan(report)
    elif report.comparisons:
        _print_results(report)
    if report.failures:
        causes = " ".join(f"{name}: {cause}" for name, cause in report.failures.items())
        raise click.ClickException(f"Not every system was made; the finished ones are kept. {causes}")


def _details(prospect: Prospect) -> Iterator[str]:
    if prospect.state == "waiting":
        yield f"{prospect.reason}, built again if that or its own keys changed"
    elif prospect.reason:
        yield prospect.reason
    if steps := prospect.steps:
        if steps.cached:
            yield f"cached: {', '.join(dict.fromkeys(steps.cached))}"
        if steps.next_step:
            yield f"{'resumes' if steps.resumes else 'starts at'} {steps.next_step}"
        elif steps.cached:  # an import has no steps
            yield "only its folder is to be written"
    if prospect.to_translate:
        yield f"to translate: {', '.join(prospect.to_translate)}"


def _print_plan(report: StudyReport) -> None:
    width = max(len(prospect.name) for prospect in report.plan)
    for prospect in report.plan:
        click.echo(
            f"{prospect.name:<{width}}  {prospect.state:<10}  {'; '.join(_details(prospect))}".rstrip()
        )
    if any(prospect.is_pending for prospect in report.plan):
        click.echo(
            "\nLater steps, and the new systems' translations, are taken from the cache if they are there."
        )
    elif not any(prospect.to_translate for prospect in report.plan):
        click.echo("\nEverything is cached: a run would only score the translations.")
    click.echo(f"Folder: {click.format_filename(report.study.out)}")


def _print_results(report: StudyReport) -> None:
    from hybridmt.evaluation.tables import Printer, print_comparisons

    study, printer = report.study, Printer()
    if study.title:
        printer.line(study.title + "\n", "bold")
    print_comparisons(report.comparisons)
    printer.line()
    if report.published:
        printer.line(
            f"Beside the published figures{': ' * bool(study.published.source)}{study.published.source}",
            "bold",
        )
        printer.line(report.caveat + "\n" * bool(report.caveat), "bold yellow")
    for table in report.published:
        printer.table(table.headers, table.cells)
    for note in study.notes:
        printer.line(textwrap.fill(" ".join(note.split()), 100, initial_indent="- ", subsequent_indent="  "))
    printer.line("\n" * bool(study.notes) + f"Report: {click.format_filename(study.report.html)}")


@click.command()
@click.argument("folder", default="examples", type=click.Path(file_okay=False, path_type=Path))
def examples(folder: Path) -> None:
    """Copy the two papers' studies into FOLDER (default: examples), as experiment files to run and change."""
    from hybridmt.recipes.experiment_examples import copy_examples

    for path in copy_examples(folder):
        name = click.format_filename(path)
        click.echo(
            f"{name}: try it with `hybridmt run {name} --variant sample`" if path.suffix == ".toml" else name
        )
