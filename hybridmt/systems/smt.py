"""A phrase-based system on the native engine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from hybridmt.core.arrays import load_struct, save_array
from hybridmt.core.checks import load_word_list
from hybridmt.core.manifest import MANIFEST, Component, Manifest
from hybridmt.lm.neural.model import NeuralModel
from hybridmt.lm.storage import load_ngram_model
from hybridmt.runtime.errors import UserError
from hybridmt.smt.engine import NativeEngine
from hybridmt.smt.features.word_classes import CLASSES, WordClasses
from hybridmt.smt.model import PhraseModel
from hybridmt.smt.pair_scores import score_pairs
from hybridmt.smt.phrases.table import PhraseTable
from hybridmt.systems.explaining import Explanation, explain
from hybridmt.systems.phrase_based import PhraseBasedSystem
from hybridmt.systems.smt_checks import Words, check_arrays
from hybridmt.text.vocabulary import Vocabulary

# The components' names, which are their subfolders, and their kinds.
VOCABULARY, PHRASES, LEXICON = "vocabulary", "phrases", "lexicon"
NGRAM_LM, CLASS_NGRAM_LM, NEURAL_LM = "ngram_lm", "class_ngram_lm", "neural_lm"
VOCABULARY_FILES = ("source.npy", "target.npy")


class SmtSystem(PhraseBasedSystem):
    """`translate` is inherited: the package's docstring shows its way through the base classes."""

    engine: NativeEngine

    def __init__(self, folder: Path, manifest: Manifest, threads: int) -> None:
        super().__init__(folder, manifest, threads)
        model = checked_model(folder, manifest)
        model.layout.flatten(manifest.weights)  # refuse weights that do not fit, before any text is read
        self.layout = model.layout
        self.engine = NativeEngine(model, self.settings, threads)

    def explain(self, lines: Iterable[str], *, tokenized: bool = False) -> list[Explanation]:
        """For each line, what `translate` gives, the phrases it is made of and each feature's share."""
        return explain(self, lines, tokenized)

    def score_pairs(
        self, sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]]
    ) -> dict[str, np.ndarray]:
        """By language model, the natural log of each target's probability. Both sides are tokens."""
        return score_pairs(self.engine.model, sources, targets, self.threads)


def load_phrase_model(
    vocabularies: tuple[Vocabulary, Vocabulary],
    components: Mapping[str, Component],
    folder_of: Callable[[str], Path],
) -> PhraseModel:
    """The model of these components, whose arrays are taken on trust."""

    def folders(*kinds: str) -> dict[str, Path]:
        return {name: folder_of(name) for name, component in components.items() if component.kind in kinds}

    return PhraseModel(
        *vocabularies,
        load_struct(folder_of(PHRASES), PhraseTable),
        {name: load_ngram_model(at) for name, at in folders(NGRAM_LM, CLASS_NGRAM_LM).items()},
        {name: load_struct(at, NeuralModel) for name, at in folders(NEURAL_LM).items()},
        {name: load_struct(at / CLASSES, WordClasses) for name, at in folders(CLASS_NGRAM_LM).items()},
    )


def checked_model(folder: Path, manifest: Manifest) -> PhraseModel:
    """A system's model, once all its arrays are known to fit its words and each other."""
    source, target = stored_vocabularies(folder)
    check_arrays(folder, manifest, Words(len(source), len(target)))
    model = load_phrase_model((source, target), manifest.components, folder.joinpath)
    if not model.language_models and not model.neural_models:
        raise UserError(f"{folder / MANIFEST} names no language model. Build the system again.")
    return model


def stored_vocabularies(folder: Path) -> tuple[Vocabulary, Vocabulary]:
    source, target = (
        Vocabulary.from_array(load_word_list(folder / VOCABULARY / f)) for f in VOCABULARY_FILES
    )
    return source, target


def store_vocabularies(folder: Path, vocabularies: Iterable[Vocabulary]) -> None:
    for name, vocabulary in zip(VOCABULARY_FILES, vocabularies, strict=True):
        save_array(folder / VOCABULARY / name, vocabulary.to_array())
