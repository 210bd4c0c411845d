"""The table [published] of an experiment file: a paper's figures, to stand beside the measured ones."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import FiniteFloat, PositiveInt

from hybridmt.evaluation.catalogue import METRICS, Metric
from hybridmt.evaluation.results import Comparison
from hybridmt.recipes.experiment_keys import Key, KeyFault, checked, known_keys, suggestion, table_at
from hybridmt.runtime.progress import log

_SAME_SCALE = 2  # training data within this factor of the paper's


class Figure(NamedTuple):
    system: str
    test: str
    metric: Metric
    value: float
    is_ours: bool  # whether the study builds its like


class SideBySide(NamedTuple):
    """One metric on one test set."""

    metric: Metric
    measured_on: str
    published_on: str
    rows: list[tuple[str, float | None, float | None]]  # a system, its measured and its published figure

    @property
    def headers(self) -> list[str]:
        return [self.metric.label, f"Measured on {self.measured_on}", f"Published on {self.published_on}"]

    @property
    def cells(self) -> list[list[str]]:
        """A published figure has the digits that it was given."""
        return [
            [
                name,
                "" if ours is None else f"{ours:.{self.metric.decimals}f}",
                "" if theirs is None else str(theirs),
            ]
            for name, ours, theirs in self.rows
        ]


@dataclass(frozen=True)
class Published:
    source: str
    pairs: int | None  # the most that one of the paper's systems was trained on
    figures: list[Figure]

    def beside(self, comparisons: Mapping[str, Comparison]) -> list[SideBySide]:
        """`comparisons` are by the names that the file gives the test sets."""
        groups: dict[tuple[str, str], list[Figure]] = {}
        for figure in self.figures:
            if figure.test in comparisons:
                groups.setdefault((figure.test, figure.metric.name), []).append(figure)
        tables = []
        for (test, metric), figures in groups.items():
            result = comparisons[test]
            measured = dict(
                zip((output.name for output in result.outputs), result.scores[metric], strict=True)
            )
            published = {figure.system: figure.value for figure in figures}
            for name in (figure.system for figure in figures if figure.is_ours):
                if name not in measured and name.partition("/")[0] in measured:
                    log.warning(
                        "%s has a published figure, but was not built. %s", name, suggestion(name, measured)
                    )
            rows = [(name, measured.get(name), published.get(name)) for name in published | measured]
            rows.sort(key=lambda row: row[1] is None)
            tables.append(SideBySide(METRICS[metric], result.test.name, test, rows))
        return tables

    def caveat(self, pairs: int, *, other_data: bool, other_settings: bool) -> str:
        """Why the figures cannot be compared, if they cannot. `pairs` is 0 if it is not known."""
        other_scale = pairs and self.pairs and not 1 / _SAME_SCALE <= pairs / self.pairs <= _SAME_SCALE
        if other_data or other_scale:
            text = "The published figures are for OTHER DATA, and cannot be compared with the measured ones."
            sizes = f" They come from up to {self.pairs or 0:,} training pairs, and these from {pairs:,}."
            return text + sizes if other_scale else text
        return "The published figures are for other settings than this run's." if other_settings else ""


def metric_at(key: Key, name: str) -> Metric:
    if not (metric := METRICS.get(name.strip().lower().replace("-", "_"))):
        raise KeyFault(key, f"There is no metric {name}. {suggestion(name, METRICS)}")
    return metric


def read_published(given: Any, systems: Collection[str], tests: Collection[str]) -> Published:
    """The figures are by test set, metric and system. `others` are for systems that the study lacks."""
    table = known_keys(("published",), given, ("source", "pairs", "figures", "others"))
    figures = []
    for part in ("figures", "others"):
        for test, by_metric in table_at(("published", part), table.get(part, {})).items():
            if test not in tests:
                raise KeyFault(
                    ("published", part, test), f"There is no such test set. {suggestion(test, tests)}"
                )
            for name, by_system in table_at(("published", part, test), by_metric).items():
                metric = metric_at(key := ("published", part, test, name), name)
                for system, value in table_at(key, by_system).items():
                    if part == "figures" and system.partition("/")[0] not in systems:
                        advice = f"{suggestion(system, systems)} Other people's go in [published.others]."
                        raise KeyFault((*key, system), f"There is no such system. {advice}")
                    value = checked((*key, system), value, FiniteFloat)
                    figures.append(Figure(system, test, metric, value, part == "figures"))
    return Published(
        checked(("published", "source"), table.get("source", ""), str),
        checked(("published", "pairs"), table.get("pairs"), PositiveInt | None),
        figures,
    )
