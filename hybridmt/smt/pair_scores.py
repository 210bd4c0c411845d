"""What a model's language models make of given translations, such as another system's."""

import math
from collections.abc import Sequence

import numpy as np

from hybridmt.lm import automaton
from hybridmt.lm.neural import scoring
from hybridmt.smt.model import PhraseModel
from hybridmt.text.ragged import Ragged


def score_pairs(
    model: PhraseModel, sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]], threads: int = 1
) -> dict[str, np.ndarray]:
    """By feature name, the natural log of each target's probability. Models that need links are left out."""
    if len(sources) != len(targets):
        raise ValueError(f"There are {len(sources)} sources and {len(targets)} targets.")
    source = Ragged.from_rows(map(model.source_vocabulary.encode, sources))
    target = Ragged.from_rows(map(model.target_vocabulary.encode, targets))
    scores = {}
    for name, ngram in model.language_models.items():
        classes = model.classes.get(name)
        if not (classes and classes.is_bilingual):
            tokens = classes.encode(target) if classes else target
            scores[name] = math.log(10) * automaton.score_sentences(ngram, tokens)
    for name, neural in model.neural_models.items():
        if not neural.predicts_jumps[0]:
            scores[name] = scoring.score_sentences(neural, source, target, threads)
    return scores
