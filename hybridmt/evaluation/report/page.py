"""Writes the report. Python works out the figures, and the scripts in `assets` draw them.

Users' text enters the page escaped, or inside one JSON value of which the scripts only ever make text nodes.
"""

from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from hybridmt.evaluation.catalogue import METRICS, Metric
from hybridmt.evaluation.fidelity import Check
from hybridmt.evaluation.ngrams import matched_ngrams
from hybridmt.evaluation.report.breakdowns import by_category, by_sentence_length, by_word_frequency
from hybridmt.evaluation.results import SIGNIFICANT, Comparison
from hybridmt.runtime.files import replacing_file
from hybridmt.text.normalizing import normalize

_SCRIPTS = (
    *("dom", "charts", "scores", "breakdowns", "localisation"),
    *("ngrams", "phrases", "marking", "sentences", "main"),
)
_LONG_NAME = 24
_NGRAM_ORDER = 4  # so that the matches that start at a word fit one hexadecimal digit


class StudyText(NamedTuple):
    """What a study adds to the page."""

    title: str = ""
    warnings: Sequence[str] = ()
    source: str = ""  # of the published figures
    caveat: str = ""
    tables: Sequence[Sequence[Sequence[str]]] = ()  # measured beside published figures, each with its headers
    notes: Sequence[str] = ()


def short_names(names: Sequence[str]) -> list[str]:
    """Long names without the dotted parts that all share at either end, such as `newstest2019.`."""
    parts = [name.split(".") for name in names]
    if max(map(len, names)) > _LONG_NAME:
        for end in (0, -1):
            while len(names) > 1 and all(len(own) > 1 and own[end] == parts[0][end] for own in parts):
                for own in parts:
                    own.pop(end)
    return [".".join(own) for own in parts]


def _describe_metric(result: Comparison, metric: Metric, names: Sequence[str]) -> dict[str, Any]:
    contrast, outputs = result.contrasts[metric.name], range(len(names))
    return {
        "best": contrast.best,
        "gaps": contrast.gaps,
        "intervals": contrast.intervals,
        "bootstrap_p": contrast.bootstrap_p[0],
        "randomisation_p": contrast.randomisation_p[0],
        "pair_p": [[contrast.p_value(row, column) for column in outputs] for row in outputs],
        "label": metric.label,
        "decimals": metric.decimals - 1,
        "lower_is_better": metric.lower_is_better,
        "signature": result.scorer.signature(metric),
        "verdict": result.verdict(metric, names),
        "scores": result.scores[metric.name],
    }


def _describe_text(result: Comparison, lines: Sequence[str]) -> dict[str, Any]:
    """The lines, and for each key phrase in them: its number, then where each piece starts and ends."""
    found = result.test.keyphrases.find(lines)
    return {
        "lines": [normalize(line) for line in lines],
        "phrases": [[[match.phrase, *chain(*match.spans)] for match in matches] for matches in found],
    }


def _describe_systems(result: Comparison, names: Sequence[str]) -> list[dict[str, Any]]:
    scorer, chrf = result.scorer, METRICS["chrf"]
    encoded, (reference, *_) = scorer.encoded()
    return [
        _describe_text(result, output.lines)
        | {
            "name": name,
            "full_name": output.name,
            "cost": output.cost and output.cost._asdict(),
            "warnings": output.warnings,
            "length_ratio": ratio,
            "sentence_scores": chrf.formula(statistics).round(1).tolist(),
            "matched": matched_ngrams(reference, words, _NGRAM_ORDER).tobytes().hex()[1::2],
        }
        for name, output, words, statistics, ratio in zip(
            names, result.outputs, encoded, scorer.statistics(chrf), scorer.length_ratios(), strict=True
        )
    ]


def _describe_bands(result: Comparison) -> list[dict[str, Any]]:
    return [
        {
            "label": label,
            "sentences": sentences.tolist(),
            "scores": [result.scorer.scores(metric, sentences) for metric in result.metrics],
        }
        for label, sentences in result.test.sentences_by_band().items()
    ]


def _describe_check(check: Check) -> dict[str, Any]:
    return {
        "name": check.name,
        "total": check.total,
        "missed": [int(missed.sum()) for missed in check.missed],
        "sentences": [missed.nonzero()[0].tolist() for missed in check.missed],
    }


def _describe(result: Comparison) -> dict[str, Any]:
    test, category_metric = result.test, result.category_metric
    names = short_names([output.name for output in result.outputs])
    reference_ids = result.scorer.encoded().references[0]
    return {
        "name": test.name,
        "languages": list(test.pair),
        "credit": test.credit,
        "resampling": result.resampling._asdict(),
        "significant": SIGNIFICANT,
        "metrics": [_describe_metric(result, metric, names) for metric in result.metrics],
        "systems": _describe_systems(result, names),
        "by_length": by_sentence_length(result)._asdict(),
        "by_frequency": by_word_frequency(result)._asdict(),
        "by_category": by_category(result)._asdict()
        | {
            "metric": result.metrics.index(category_metric),
            "unit": "key phrases" if category_metric.name == "keyphrase_f1" else "sentences",
        },
        "categories": test.categories,
        "bands": _describe_bands(result),
        "match_percents": test.match_percents,
        "checks": [_describe_check(check) for check in result.checks],
        "source": [normalize(line) for line in test.source],
        "references": [_describe_text(result, lines) for lines in test.references],
        "reference_words": [
            " ".join(result.scorer.words.vocabulary.decode(ids)) for ids in reference_ids.rows()
        ],
        "phrases": test.keyphrases.phrases,
        "phrases_extracted": not test.given_keyphrases,
        "phrase_coverage": test.keyphrases.covered_share,
    }


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def write_report(results: Sequence[Comparison], path: Path, study: StudyText | None = None) -> None:
    """Write one page for comparisons of the same systems, made with `every_pair`. It loads nothing else."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = environment.from_string(_asset("page.html")).render(
        tests=[_describe(result) for result in results],
        study=study or StudyText(),
        style=_asset("page.css"),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
        version=version("hybridmt"),
    )
    with replacing_file(path) as partial:
        partial.write_text(page, encoding="utf-8")
