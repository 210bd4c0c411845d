"""A phrase-based model: its tables, its language models and the features that they give."""

from collections.abc import Mapping
from dataclasses import dataclass

from hybridmt.core.nbest import FeatureLayout
from hybridmt.lm.automaton import LanguageModel
from hybridmt.smt.phrases.table import ORIENTATIONS, PhraseTable
from hybridmt.text.vocabulary import Vocabulary

WORD_PENALTY = "word_penalty"
UNKNOWN_WORDS = "unknown_words"
UNKNOWN_WORD_VALUE = -100.0  # as in Moses: copying a word is the last resort


@dataclass(frozen=True)
class PhraseModel:
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    table: PhraseTable
    language_models: Mapping[str, LanguageModel]  # by feature name; at least one

    def starting_weights(self) -> dict[str, list[float]]:
        """Where tuning starts. The order is that of the feature vector: the options' own features first."""
        return {
            "phrase_table": [0.2] * self.table.pairs.scores.shape[1],
            WORD_PENALTY: [-1.0],
            "phrase_penalty": [0.2],
            UNKNOWN_WORDS: [1.0],
            "distortion": [0.3],
            "reordering": [0.3] * (2 * ORIENTATIONS),
            **{name: [0.5 / len(self.language_models)] for name in self.language_models},
        }

    @property
    def layout(self) -> FeatureLayout:
        return FeatureLayout({name: len(values) for name, values in self.starting_weights().items()})
