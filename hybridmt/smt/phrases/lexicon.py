"""Word translation probabilities from word links, and the lexical weights that phrases get from them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hybridmt.core.numbering import Numbering
from hybridmt.corpora.ngrams import pack, unpack
from hybridmt.smt.phrases.shards import Shard
from hybridmt.text.vocabulary import UNKNOWN

NULL = UNKNOWN  # the empty word; training text never holds this id


class Lexicon(NamedTuple):
    """Both lexical tables: a row per linked word pair, NULL standing opposite unaligned words."""

    keys: np.ndarray  # pack(source word, target word), sorted
    target_given_source: np.ndarray
    source_given_target: np.ndarray


class TokenWeights(NamedTuple):
    """Per token, the log of its mean probability given the words that it is linked to.

    A phrase pair holds all links of its words, so its lexical weight is the sum over its tokens.
    """

    source: np.ndarray
    target: np.ndarray


class LinkCounts:
    """How often each pair of words is linked."""

    def __init__(self, shards: Iterable[Shard]) -> None:
        self._pairs, counts = Numbering(), np.zeros(0, dtype=np.int64)
        for shard in shards:
            numbers = self._pairs.numbers(_linked_words(shard, *shard.linked_tokens())[0])
            if len(self._pairs) > len(counts):
                counts = np.pad(counts, (0, len(self._pairs)))
            np.add.at(counts, numbers, 1)
        self._counts = counts[: len(self._pairs)].copy()
        self._totals = [np.bincount(words, self._counts) for words in unpack(self._pairs.keys)]

    def _probabilities(self, keys: np.ndarray, numbers: np.ndarray) -> list[np.ndarray]:
        """Of the target word given the source word, and the reverse."""
        counts = self._counts[numbers]
        return [counts / totals[words] for totals, words in zip(self._totals, unpack(keys), strict=True)]

    def lexicon(self) -> Lexicon:
        order = np.argsort(self._pairs.keys)
        keys = self._pairs.keys[order]
        return Lexicon(keys, *(probs.astype(np.float32) for probs in self._probabilities(keys, order)))

    def token_weights(self, shard: Shard, sources: np.ndarray, targets: np.ndarray) -> TokenWeights:
        """For a shard that was counted, and its linked tokens."""
        keys, source_at, target_at = _linked_words(shard, sources, targets)
        given_source, given_target = self._probabilities(keys, self._pairs.numbers(keys))

        def log_means(positions: np.ndarray, probs: np.ndarray, tokens: int) -> np.ndarray:
            return np.log(np.bincount(positions, probs)[:tokens] / np.bincount(positions)[:tokens])

        return TokenWeights(
            log_means(source_at, given_target, len(shard.source.values)).astype(np.float32),
            log_means(target_at, given_source, len(shard.target.values)).astype(np.float32),
        )


def _linked_words(
    shard: Shard, sources: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each link's key, source token and target token.

    Each side gets a NULL at its end, and each unaligned token a link to the other side's.
    """
    source, target = shard.source.values, shard.target.values
    source_alone = np.flatnonzero(np.bincount(sources, minlength=len(source)) == 0)
    target_alone = np.flatnonzero(np.bincount(targets, minlength=len(target)) == 0)
    source_at = np.concatenate([sources, source_alone, np.full(len(target_alone), len(source))])
    target_at = np.concatenate([targets, np.full(len(source_alone), len(target)), target_alone])
    return pack(np.append(source, NULL)[source_at], np.append(target, NULL)[target_at]), source_at, target_at
