"""Checking the stored arrays of a phrase-based system, each component by its kind."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hybridmt.core.checks import checking
from hybridmt.core.integrity import check_once
from hybridmt.core.manifest import MANIFEST, Manifest
from hybridmt.lm.checks import check_neural_model, check_ngram_model
from hybridmt.runtime.errors import UserError
from hybridmt.smt.features.word_classes import checked_classes
from hybridmt.smt.phrases.checks import check_lexicon, check_phrase_table


class Words(NamedTuple):
    """The sizes of the vocabularies."""

    source: int
    target: int


# By kind, what checks a component's folder. Word lists need nothing: they are checked as they are read.
CHECKS: dict[str, Callable[[Path, Words], None]] = {
    "phrase_table": lambda folder, words: check_phrase_table(folder, *words),
    "lexicon": lambda folder, words: check_lexicon(folder, *words),
    "ngram_lm": lambda folder, words: check_ngram_model(folder, words.target),
    "class_ngram_lm": lambda folder, _: check_ngram_model(folder, len(checked_classes(folder).vocabulary())),
    "neural_lm": lambda folder, _: check_neural_model(folder),
}
# These are read by name, so they must not escape their checks under another kind.
_FIXED_KINDS = {"vocabulary": "vocabularies", "phrases": "phrase_table", "lexicon": "lexicon"}
_OPTIONAL = "lexicon"


def check_arrays(folder: Path, manifest: Manifest, words: Words) -> None:
    """Refuse a system whose arrays would lead a kernel out of bounds, or round in circles."""
    kinds = {name: component.kind for name, component in manifest.components.items()}
    for name, kind in _FIXED_KINDS.items():
        if kinds.get(name, kind if name == _OPTIONAL else None) != kind:
            raise UserError(f"{folder / MANIFEST} has no {name} of kind {kind}. Build the system again.")

    def check() -> None:
        for name, kind in kinds.items():
            if kind in CHECKS:
                with checking(folder / name):
                    CHECKS[kind](folder / name, words)

    paths = [path for name in kinds for path in (folder / name).rglob("*") if path.is_file()]
    check_once(folder, paths, ["arrays", kinds, words], check)
