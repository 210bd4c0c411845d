"""The M step: from expected counts to the next model."""

import numpy as np

from hybridmt.align.agreement import Counts, Model, Side
from hybridmt.align.hmm import BACK, JUMP_ROWS, NEAR

_NULL_PROBABILITY = 0.15
# Pseudo-counts.
_ANY_LINK = 1e-4
_SAME_SPELLING = 1.0
_UNSEEN_OCCURRENCES = 2.0  # added to each word's frequency, so that a rare word cannot explain everything
_UNSEEN_NULLS = 100.0  # likewise for the null word, which would otherwise take over a tiny corpus
_POOLED_JUMPS = 50.0  # how strongly a word's own jumps are drawn towards those of all words
_LEAST_NULL_SHARE = 0.02


def monotone_jumps() -> np.ndarray:
    """Where the HMM starts: a step to the next word is likeliest."""
    weights = np.append(0.6 ** np.abs(np.arange(NEAR) - BACK - 1), 1.0)
    weights[BACK + 1] *= 2
    return _jump_table(weights)


def _estimate_jumps(counts: np.ndarray) -> np.ndarray:
    pooled = counts.sum(axis=0) + 1
    return _jump_table(counts + _POOLED_JUMPS * pooled / pooled.sum())


def _jump_table(weights: np.ndarray) -> np.ndarray:
    rows = np.broadcast_to(weights, (JUMP_ROWS, NEAR + 1))
    return (rows / rows.sum(axis=1, keepdims=True) * (1 - _NULL_PROBABILITY)).astype(np.float32, order="C")


def uniform_model(slots: int, source_words: int, target_words: int) -> Model:
    source, target = (
        Side(np.ones(words, np.float32), np.full(words, _NULL_PROBABILITY, np.float32), monotone_jumps())
        for words in (source_words, target_words)
    )
    return Model(np.ones(slots, dtype=np.float32), source, target)


def estimate_model(
    counts: Counts, frequencies: tuple[np.ndarray, np.ndarray], same_spelling_slots: np.ndarray
) -> Model:
    """`frequencies` are the source's, then the target's. The counts by slot become the weights, in place."""
    # While the models are vague they agree on little, and pseudo-counts must shrink with the real ones.
    links_per_token = max(counts.by_source_word.sum() / frequencies[0].sum(), _ANY_LINK)
    weights = counts.by_slot
    weights += np.float32(_ANY_LINK * links_per_token)
    weights[same_spelling_slots] += np.float32(_SAME_SPELLING * links_per_token)
    jumps = [_estimate_jumps(side) if side.any() else monotone_jumps() for side in counts.jumps]
    source = _estimate_side(frequencies[0], counts.by_source_word, links_per_token, jumps[0])
    target = _estimate_side(frequencies[1], counts.by_target_word, links_per_token, jumps[1])
    return Model(weights, source, target)


def _estimate_side(
    frequencies: np.ndarray, links: np.ndarray, links_per_token: float, jumps: np.ndarray
) -> Side:
    # Dividing by a word's frequency, not its links, makes a word that is seldom linked attract few links.
    normaliser = 1 / ((frequencies + _UNSEEN_OCCURRENCES) * links_per_token)
    unlinked = np.maximum(frequencies - links, _LEAST_NULL_SHARE * frequencies)
    null_emission = _NULL_PROBABILITY * unlinked / (unlinked.sum() + _UNSEEN_NULLS)
    return Side(normaliser.astype(np.float32), null_emission.astype(np.float32), jumps)
