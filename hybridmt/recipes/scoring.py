"""Scoring a system that was just built, on its dev data and on test sets."""

from collections.abc import Sequence
from typing import NamedTuple

from hybridmt.core.manifest import DataRecord
from hybridmt.core.protocols import System
from hybridmt.corpora.corpus import open_corpus
from hybridmt.evaluation.metrics import Score, corpus_scores
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import progress
from hybridmt.text.languages import Pair


class ScoredText(NamedTuple):
    role: str  # dev or test
    name: str
    source: list[str]
    references: list[list[str]]


class SetScores(NamedTuple):
    role: str
    name: str
    scores: dict[str, Score]
    translations: list[str]


def read_test_sets(specs: Sequence[str], pair: Pair, encoding: str) -> list[ScoredText]:
    """Call this before training, so that a fault in a test set costs no work."""
    corpora = [open_corpus(spec, pair, encoding) for spec in specs]
    texts = [ScoredText("test", corpus.name, corpus.read()[0], corpus.references()) for corpus in corpora]
    for text in texts:
        if not text.source:
            raise UserError(f"The test corpus {text.name} is empty. Check the files, or leave --test out.")
    return texts


def score_system(
    system: System,
    records: Sequence[DataRecord],
    dev_source: list[str],
    dev_reference: list[str],
    tests: Sequence[ScoredText],
) -> list[SetScores]:
    """BLEU and chrF on the dev data, which `records` name, and then on each test set."""
    dev_name = " + ".join(record.name for record in records if record.role == "dev") or "held out"
    results = []
    for role, name, source, references in [ScoredText("dev", dev_name, dev_source, [dev_reference]), *tests]:
        with progress(f"Translating {name}"):
            translations = system.translate(source)
        scores = corpus_scores(translations, references, system.manifest.target)
        results.append(SetScores(role, name, scores, translations))
    return results
