"""Results for people at a terminal."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.filesize import decimal
from rich.text import Text

from hybridmt.evaluation.catalogue import HEADLINE, Metric
from hybridmt.evaluation.results import SIGNIFICANT, Comparison, Evaluation, Row


class Printer:
    """Prints names as they are: nothing is read as markup, and no figure is cut short."""

    def __init__(self) -> None:
        self._console = Console(highlight=False)

    def line(self, text: str = "", style: str = "") -> None:
        self._console.print(Text(text, style), soft_wrap=True)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        """Names to the left and figures to the right, however narrow the terminal is."""
        grid = [headers, *rows]
        widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
        for number, cells in enumerate(grid):
            name, *figures = (
                (cell, " " * (width - cell_len(cell))) for cell, width in zip(cells, widths, strict=True)
            )
            text = "  ".join(["".join(name), *(padding + cell for cell, padding in figures)])
            self.line(text.rstrip(), "" if number else "underline")
        self.line()

    def heading(self, result: Evaluation) -> None:
        test = result.test
        references = f", {len(test.references)} references" if len(test.references) > 1 else ""
        sentences = f"{len(test.source):,} sentence{'s' * (len(test.source) != 1)}"
        self.line(f"{test.name}: {test.pair}, {sentences}{references}", "bold")
        self.line()


def _score(row: Row, metric: Metric) -> str:
    text = f"{row[metric.name]:.{metric.decimals}f}"
    if metric.name == "keyphrase_f1":
        text += f" ({row['keyphrase_matches']}/{row['keyphrase_total']})"
    return text


def _print_scores(printer: Printer, rows: Sequence[Row], metrics: Sequence[Metric]) -> None:
    """The headline metrics, then their variants, then a table by order for each family."""
    groups: dict[str, list[Metric]] = {}
    for metric in metrics:
        title = metric.title if metric.order else "headline" if metric.name in HEADLINE else "variants"
        groups.setdefault(title, []).append(metric)
    for title, group in groups.items():
        if group[0].order:
            headers = [f"{title} by order", *(metric.label.removeprefix(f"{title}-") for metric in group)]
        else:
            headers = ["System", *(metric.label for metric in group)]
        printer.table(headers, ([row["name"], *(_score(row, metric) for metric in group)] for row in rows))


def _print_categories(printer: Printer, result: Evaluation, rows: Sequence[Row]) -> None:
    metric = result.category_metric
    if categories := rows[0].get("categories"):
        printer.table(
            [f"{metric.label} by category", *(row["name"] for row in rows)],
            ([name, *(_score(row["categories"][name], metric) for row in rows)] for name in categories),
        )


def _print_bands(printer: Printer, result: Evaluation, rows: Sequence[Row]) -> None:
    """chrF too: close matches are often so short that BLEU finds no 4-gram in them."""
    first, *others = result.metrics
    if bands := rows[0].get("bands"):
        for metric in [first, *(metric for metric in others if metric.name == "chrf")]:
            printer.table(
                [f"{metric.label} by memory match", "Sentences", *(row["name"] for row in rows)],
                (
                    [name, f"{band['sentences']:,}", *(_score(row["bands"][name], metric) for row in rows)]
                    for name, band in bands.items()
                ),
            )


def _print_checks(printer: Printer, result: Evaluation, rows: Sequence[Row]) -> None:
    def cell(row: Row, name: str) -> str:
        return f"{row[f'{name}_accuracy']:.4f} ({row[f'{name}_matches']}/{row[f'{name}_total']})"

    if names := [check.name for check in result.checks]:
        printer.table(
            ["System", *(f"{name.capitalize()} accuracy" for name in names)],
            ([row["name"], *(cell(row, name) for name in names)] for row in rows),
        )


def _print_breakdowns(printer: Printer, result: Evaluation, rows: Sequence[Row]) -> None:
    for print_table in (_print_checks, _print_categories, _print_bands):
        print_table(printer, result, rows)


def _print_signatures(printer: Printer, results: Sequence[Evaluation]) -> None:
    notes = []
    for result in results:
        for metric in [metric for metric in result.metrics if not metric.order] or result.metrics:
            note = f"{metric.label}: {result.scorer.signature(metric)}"
            if metric.name == "keyphrase_f1":
                note += f", covering {result.test.keyphrases.covered_share:.0%} of {result.test.name}"
            notes.append(note)
    printer.line("\n".join(dict.fromkeys(notes)), "dim")


def print_evaluations(results: Sequence[Evaluation]) -> None:
    printer = Printer()
    for result in results:
        rows = result.rows()
        printer.heading(result)
        _print_scores(printer, rows, result.metrics)
        _print_breakdowns(printer, result, rows)
    _print_signatures(printer, results)


def _with_interval(result: Comparison, metric: Metric, output: int) -> str:
    contrast, decimals = result.contrasts[metric.name], metric.decimals - 1
    low, high = contrast.intervals[output]
    star = "*" if contrast.is_significant(0, output) else " "
    return f"{result.scores[metric.name][output]:.{decimals}f} ±{(high - low) / 2:.{decimals}f}{star}"


def _print_contrasts(printer: Printer, result: Comparison) -> None:
    first, *others = result.metrics
    contrast, names = result.contrasts[first.name], [output.name for output in result.outputs]
    if len(names) > 1:
        tests = contrast.bootstrap_p[0], contrast.randomisation_p[0]
        printer.table(
            ["System", first.label, "Gap to best", "p bootstrap", "p randomisation"],
            (
                [
                    name,
                    _with_interval(result, first, output),
                    f"{gap:.{first.decimals}f}" if gap else "best",
                    *(f"{p_values[output]:.4f}" if output else "" for p_values in tests),
                ]
                for output, (name, gap) in enumerate(zip(names, contrast.gaps, strict=True))
            ),
        )
    if metrics := others if len(names) > 1 else result.metrics:
        printer.table(
            ["System", *(metric.label for metric in metrics)],
            (
                [name, *(_with_interval(result, metric, output) for metric in metrics)]
                for output, name in enumerate(names)
            ),
        )


def _print_costs(printer: Printer, result: Comparison) -> None:
    costs = [
        [
            output.name,
            f"{cost.build_seconds:,.1f} s",
            decimal(cost.size_bytes),
            f"{cost.words_per_second:,.0f}",
            str(cost.threads),
        ]
        for output in result.outputs
        if (cost := output.cost)
    ]
    if costs:
        printer.table(["System", "Build time", "Size", "Words a second", "Threads"], costs)


def print_comparisons(results: Sequence[Comparison]) -> None:
    printer = Printer()
    for result in results:
        printer.heading(result)
        _print_contrasts(printer, result)
        _print_breakdowns(printer, result, result.rows())
        _print_costs(printer, result)
    baseline, *others = results[0].outputs
    tests = f" p is against {baseline.name}, and * marks p < {SIGNIFICANT} in both tests." if others else ""
    printer.line("± is half the 95% interval." + tests, "dim")
    _print_signatures(printer, results)
    printer.line()
    metric = results[0].metrics[0]
    if len(results) > 1:
        columns = [
            [f"{score:.{metric.decimals}f}" for score in result.scores[metric.name]] for result in results
        ]
        names = [output.name for output in results[0].outputs]
        printer.table(
            [metric.label, *(result.test.name for result in results)], zip(names, *columns, strict=True)
        )
    for result in results:
        printer.line(
            (f"On {result.test.name}, " if len(results) > 1 else "") + result.verdict(metric), "bold"
        )
