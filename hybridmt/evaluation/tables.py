"""Results for people at a terminal."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.filesize import decimal
from rich.text import Text

from hybridmt.evaluation.catalogue import HEADLINE, Metric
from hybridmt.evaluation.results import SIGNIFICANT, Comparison, Evaluation, Row


class _Printer:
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
        self.line(f"{test.name}: {test.pair}, {len(test.source):,} sentences{references}", "bold")
        self.line()


def _score(row: Row, metric: Metric) -> str:
    text = f"{row[metric.name]:.{metric.decimals}f}"
    if metric.name == "keyphrase_f1":
        text += f" ({row['keyphrase_matches']}/{row['keyphrase_total']})"
    return text


def _print_scores(printer: _Printer, rows: Sequence[Row], metrics: Sequence[Metric]) -> None:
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


def _print_categories(printer: _Printer, result: Evaluation, rows: Sequence[Row]) -> None:
    metric = result.category_metric
    if categories := rows[0].get("categories"):
        printer.table(
            [f"{metric.label} by category", *(row["name"] for row in rows)],
            ([name, *(_score(row["categories"][name], metric) for row in rows)] for name in categories),
        )


def _print_signatures(printer: _Printer, results: Sequence[Evaluation]) -> None:
    notes = []
    for result in results:
        for metric in [metric for metric in result.metrics if not metric.order] or result.metrics:
            note = f"{metric.label}: {result.scorer.signature(metric)}"
            if metric.name == "keyphrase_f1":
                note += f", covering {result.test.keyphrases.covered_share:.0%} of {result.test.name}"
            notes.append(note)
    printer.line("\n".join(dict.fromkeys(notes)), "dim")


def print_evaluations(results: Sequence[Evaluation]) -> None:
    printer = _Printer()
    for result in results:
        rows = result.rows()
        printer.heading(result)
        _print_scores(printer, rows, result.metrics)
        _print_categories(printer, result, rows)
    _print_signatures(printer, results)


def _with_interval(row: Row, metric: Metric) -> str:
    name, decimals = metric.name, metric.decimals - 1
    star = "*" if row[f"{name}_p"] < SIGNIFICANT else " "
    return f"{row[name]:.{decimals}f} ±{(row[f'{name}_high'] - row[f'{name}_low']) / 2:.{decimals}f}{star}"


def _print_contrasts(printer: _Printer, result: Comparison, rows: Sequence[Row]) -> None:
    first, *others = result.metrics
    lines = []
    for number, row in enumerate(rows):
        gap = row[f"{first.name}_gap"]
        p_values = [f"{row[f'{first.name}_{test}']:.4f}" if number else "" for test in ("p", "p_ar")]
        cells = [row["name"], _with_interval(row, first), f"{gap:.{first.decimals}f}" if gap else "best"]
        lines.append([*cells, *p_values])
    printer.table(["System", first.label, "Gap to best", "p bootstrap", "p randomisation"], lines)
    if others:
        printer.table(
            ["System", *(metric.label for metric in others)],
            ([row["name"], *(_with_interval(row, metric) for metric in others)] for row in rows),
        )


def _print_costs(printer: _Printer, result: Comparison) -> None:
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
    printer = _Printer()
    for result in results:
        rows = result.rows()
        printer.heading(result)
        _print_contrasts(printer, result, rows)
        _print_categories(printer, result, rows)
        _print_costs(printer, result)
    baseline = results[0].outputs[0].name
    printer.line(
        f"± is half the 95% interval. p, and * for p < {SIGNIFICANT}, are against {baseline}.", "dim"
    )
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
