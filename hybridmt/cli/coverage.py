"""`hybridmt coverage`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hybridmt.cli import options

if TYPE_CHECKING:
    from hybridmt.recipes.coverage import CoverageReport

_ORDERS = [f"n={n}" for n in range(1, 6)]


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], labels: int) -> Iterator[str]:
    """The first `labels` columns are text, and the rest are figures."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    yield f"\n{title}"
    for row in [header, *rows]:
        cells = (
            cell.ljust(widths[at]) if at < labels else cell.rjust(widths[at]) for at, cell in enumerate(row)
        )
        yield "  ".join(["", *cells]).rstrip()


def _share(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def _coverage_tables(reports: Sequence[CoverageReport], names: Sequence[list[str]]) -> Iterator[str]:
    sizes, shares = [], []
    for name, report in zip(names, reports, strict=True):
        counts = [report.source.words, report.target.words, report.source.lines]
        tcov = report.target.measured() if report.has_reference else None
        sizes.append([*name, *(f"{count:,}" for count in counts), _share(tcov[1], 3) if tcov else ""])
        measures = {"scov": report.source.measured(), "tcov": tcov}
        if report.lm:
            measures["LM tcov"] = report.lm.measured()
            sizes[-1] += [f"{report.lm.words:,}", _share(report.lm.measured()[1], 3)]
        shares += [
            [*name, label, *(_share(x, 4) for x in values)] for label, values in measures.items() if values
        ]
    header = [
        "Pair",
        "Data",
        "Test",
        "Source words",
        "Target words",
        "Sentences",
        "tcov",
        "LM words",
        "LM tcov",
    ]
    yield from _table("Sizes, and coverage of target bigrams", header[: len(sizes[0])], sizes, 3)
    yield from _table("Coverage of distinct lowercased n-grams", [*header[:3], "", *_ORDERS], shares, 4)


def _bound_tables(reports: Sequence[CoverageReport], names: Sequence[list[str]]) -> Iterator[str]:
    from hybridmt.recipes.coverage import by_difficulty

    header, bounds, systems, standings = ["Pair", "Data", "Test"], [], [], {}
    for name, report in zip(names, reports, strict=True):
        if not report.bounds:
            return
        for label, values in zip(("n-grams", "up to n"), report.bounds, strict=True):
            bounds.append([*name, label, *(f"{value:.1f}" for value in values)])
        bound = f"{report.bounds.headline:.1f}"
        for system, score in sorted(report.systems.items(), key=lambda item: -item[1]):
            flag = "above the bound" if report.is_above_bound(system) else ""
            systems.append([*name, system, f"{score:.1f}", bound, flag])
        best = (
            [f"{max(report.systems.values()):.1f}", f"{report.distance:.1f}"] if report.systems else ["", ""]
        )
        standings[id(report)] = [*name, bound, *best]
    yield from _table("BLEU upper bounds", [*header, "From tcov of", *_ORDERS], bounds, 4)
    if systems:
        yield from _table(
            "Systems, on lowercased tokens", [*header, "System", "BLEU", "Bound", ""], systems, 4
        )
    if len({report.pair for report in reports}) > 1:
        key = "distance" if all(report.systems for report in reports) else "bound"
        rows = [standings[id(report)] for report in by_difficulty(reports)]
        yield from _table(
            f"Difficulty by {key}, easiest first", [*header, "Bound", "Best", "Distance"], rows, 3
        )


@click.command()
@click.option("--pair", multiple=True, required=True, metavar="SRC-TGT", help="The languages, such as de-en.")
@click.option("--train", multiple=True, required=True, metavar="CORPUS", help="The data.")
@click.option("--test", multiple=True, required=True, metavar="CORPUS", help="The text to cover.")
@click.option("--mono", multiple=True, type=options.EXISTING_FILE, help="More target text, for LM tcov.")
@click.option("--bounds", is_flag=True, help="Also estimate the BLEU upper bounds.")
@click.option(
    "--system",
    "systems",
    multiple=True,
    metavar="[PAIR:][NAME=]SYSTEM|FILE",
    help="A system, or its translation of the test set, to hold against the bound. May be repeated.",
)
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw the bounds: PNG, SVG or PDF."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables.")
@options.tokenized
@options.seed
@options.encoding
@options.threads
def coverage(as_json: bool, **inputs: Any) -> None:
    """Show how much of a test set the data holds, and what BLEU that allows.

    Repeat --train to compare corpora, such as a pool and a selection from it. Repeat --pair, --train and
    --test in step to order several pairs by difficulty.
    """
    from hybridmt.recipes.coverage import report_coverage

    reports = report_coverage(**inputs)
    if as_json:
        click.echo(json.dumps([report.row() for report in reports], indent=1, ensure_ascii=False))
        return
    names = [[str(report.pair), report.train, report.test] for report in reports]
    click.echo("\n".join([*_coverage_tables(reports, names), *_bound_tables(reports, names)]).lstrip())
