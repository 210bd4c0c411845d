"""A phrase-based model: its tables, its language models and the features that they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hybridmt.core.nbest import FeatureLayout
from hybridmt.lm.automaton import LanguageModel
from hybridmt.lm.neural.model import NeuralModel
from hybridmt.smt.features.word_classes import WordClasses
from hybridmt.smt.phrases.table import ORIENTATIONS, PhraseTable
from hybridmt.text.vocabulary import Vocabulary

WORD_PENALTY = "word_penalty"
UNKNOWN_WORDS = "unknown_words"
UNKNOWN_WORD_VALUE = -100.0  # as in Moses: copying a word is the last resort


def starting_weights(language_models: Sequence[str], scores: int = 4) -> dict[str, list[float]]:
    """Where tuning starts. The order is that of the feature vector: the options' own features first."""
    return {
        "phrase_table": [0.2] * scores,
        WORD_PENALTY: [-1.0],
        "phrase_penalty": [0.2],
        UNKNOWN_WORDS: [1.0],
        "distortion": [0.3],
        "reordering": [0.3] * (2 * ORIENTATIONS),
        **{name: [0.5 / len(language_models)] for name in language_models},
    }


@dataclass(frozen=True)
class PhraseModel:
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    table: PhraseTable
    language_models: Mapping[str, LanguageModel]  # n-gram models, by feature name
    neural_models: Mapping[str, NeuralModel] = field(default_factory=dict)  # there must be one of either kind
    classes: Mapping[str, WordClasses] = field(default_factory=dict)  # of the n-gram models that read classes

    def starting_weights(self) -> dict[str, list[float]]:
        return starting_weights(
            [*self.language_models, *self.neural_models], self.table.pairs.scores.shape[1]
        )

    @property
    def layout(self) -> FeatureLayout:
        return FeatureLayout({name: len(values) for name, values in self.starting_weights().items()})
