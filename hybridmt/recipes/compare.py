"""Which system is better, and whether the difference is real."""

from collections.abc import Sequence
from pathlib import Path

from hybridmt.evaluation.catalogue import HEADLINE, choose_metrics
from hybridmt.evaluation.results import Comparison, Resampling
from hybridmt.recipes.evaluate import Specs, Systems, collect_outputs
from hybridmt.runtime.parallel import thread_count


def compare(
    systems: Systems,
    tests: Specs,
    *,
    test_names: Sequence[str] = (),
    pair: str | None = None,
    metrics: Sequence[str] = HEADLINE,
    references: Sequence[Path] = (),
    keyphrases: Path | None = None,
    glossary: Path | None = None,
    memories: Specs = (),
    resampling: Resampling | None = None,
    html: Path | None = None,
    every_pair: bool = False,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> list[Comparison]:
    """Like `evaluate`, with intervals, paired tests against the first system, and the systems' costs.

    The first of `metrics` decides who is best, and BLEU is always computed. `html` names the report page.
    `memories` are corpora, taken as one translation memory: scores are then also given by fuzzy-match band,
    and the memory's best matches are scored as the last system. `test_names` replace the corpora's own.
    `every_pair` tests all systems against each other, as the page does.
    """
    chosen, threads = choose_metrics([*metrics, "bleu"]), thread_count(threads)
    collected = collect_outputs(
        systems, tests, pair, references, keyphrases, encoding, threads, glossary, memories, test_names
    )
    results = [
        Comparison(
            test, outputs, chosen, resampling or Resampling(), threads, every_pair=every_pair or bool(html)
        )
        for test, outputs in collected
    ]
    if html:
        from hybridmt.evaluation.report.page import write_report

        write_report(results, html)
    return results
