"""A phrase-based system on the native engine."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from hybridmt.core.arrays import load_struct
from hybridmt.core.checks import load_word_list
from hybridmt.core.manifest import MANIFEST, Manifest
from hybridmt.lm.neural.model import NeuralModel
from hybridmt.lm.storage import load_ngram_model
from hybridmt.runtime.errors import UserError
from hybridmt.smt.engine import NativeEngine
from hybridmt.smt.model import PhraseModel
from hybridmt.smt.pair_scores import score_pairs
from hybridmt.smt.phrases.table import PhraseTable
from hybridmt.systems.explaining import Explanation, explain
from hybridmt.systems.phrase_based import PhraseBasedSystem
from hybridmt.systems.smt_checks import Words, check_arrays
from hybridmt.text.vocabulary import Vocabulary

# The components' names, which are their subfolders, and their kinds.
VOCABULARY, PHRASES, LEXICON = "vocabulary", "phrases", "lexicon"
NGRAM_LM, NEURAL_LM = "ngram_lm", "neural_lm"
VOCABULARY_FILES = ("source.npy", "target.npy")


class SmtSystem(PhraseBasedSystem):
    engine: NativeEngine

    def __init__(self, folder: Path, manifest: Manifest, threads: int) -> None:
        super().__init__(folder, manifest, threads)
        source, target = checked_vocabularies(folder, manifest)
        kinds = {name: component.kind for name, component in manifest.components.items()}
        ngram = {name: load_ngram_model(folder / name) for name in kinds if kinds[name] == NGRAM_LM}
        neural = {name: load_struct(folder / name, NeuralModel) for name in kinds if kinds[name] == NEURAL_LM}
        if not ngram and not neural:
            raise UserError(f"{folder / MANIFEST} names no language model. Build the system again.")
        model = PhraseModel(source, target, load_struct(folder / PHRASES, PhraseTable), ngram, neural)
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


def checked_vocabularies(folder: Path, manifest: Manifest) -> tuple[Vocabulary, Vocabulary]:
    """The system's words, once all its arrays are known to fit them and each other."""
    source, target = (
        Vocabulary.from_array(load_word_list(folder / VOCABULARY / f)) for f in VOCABULARY_FILES
    )
    check_arrays(folder, manifest, Words(len(source), len(target)))
    return source, target
