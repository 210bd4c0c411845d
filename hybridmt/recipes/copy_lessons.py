"""Teaching a neural model to copy stand-ins, even if its data has no protected text.

In a few pairs, a word and its translation give way to a stand-in. It then has a real place in a sentence, as
a placeholder does, and the model learns to carry on after it.
"""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from hybridmt.text.vocabulary import PLACEHOLDERS, Vocabulary
from hybridmt.text.words import Word, split_words, word_texts

_SHARE = 0.05
_MOST_COUNTED = 30_000  # pairs from which to learn which words belong together
_LEAST_DICE = 0.4
_MOST_COMMON = 0.1  # a word in a larger share of the pairs is one that no placeholder stands for
_ANOTHER = 0.45  # the chance of one more stand-in in the same pair


class _Associations:
    """Dice's coefficient between the words of the two sides."""

    def __init__(self, pairs: Sequence[tuple[str, str]]) -> None:
        self.vocabularies = Vocabulary(), Vocabulary()
        source, target = (self._occurrences([pair[side] for pair in pairs], side) for side in (0, 1))
        self.together = (source.T @ target).tocsr()
        self.counts = [np.asarray(side.sum(axis=0)).ravel() for side in (source, target)]
        self.most = max(_MOST_COMMON * len(pairs), 5)

    def _occurrences(self, lines: Sequence[str], side: int) -> Any:
        from scipy.sparse import csr_array

        add = self.vocabularies[side].add
        rows = [{add(word.lower()) for word in word_texts(line)} for line in lines]
        ids, ends = [word for row in rows for word in row], np.cumsum([0, *map(len, rows)])
        return csr_array((np.ones(len(ids), np.int32), ids, ends), (len(rows), len(self.vocabularies[side])))

    def links(self, source: Sequence[Word], target: Sequence[Word]) -> list[tuple[Word, Word]]:
        """The words that are each other's best match. Numbers and names match themselves."""
        texts = [[word.text.lower() for word in side] for side in (source, target)]
        ids = [np.array(words.encode(side)) for words, side in zip(self.vocabularies, texts, strict=True)]
        counts = self.counts[0][ids[0], None], self.counts[1][ids[1]]
        together = self.together[ids[0]][:, ids[1]].toarray()
        dice = 2 * together / (counts[0] + counts[1] + 2)  # the 2 discounts what was seen once
        dice[np.array(texts[0])[:, None] == np.array(texts[1])] = 1
        return [
            (source[row], target[column])
            for row, column in enumerate(dice.argmax(axis=1).tolist())
            if dice[row, column] >= _LEAST_DICE
            and dice[:, column].argmax() == row
            and counts[0][row, 0] <= self.most
            and texts[0].count(texts[0][row]) == texts[1].count(texts[1][column]) == 1
            and texts[0][row].isalnum()
            and texts[1][column].isalnum()
        ]


def with_copy_lessons(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The pairs, of which a few that had no stand-ins now have some."""
    chance = random.Random(0)
    plain = [at for at, pair in enumerate(pairs) if all(pair) and "".join(pair).isprintable()]
    chosen = [at for at in plain if chance.random() < _SHARE]
    result = list(pairs)
    if not chosen:
        return result
    associations = _Associations([pairs[at] for at in plain[:: len(plain) // _MOST_COUNTED + 1]])
    for at in chosen:
        links = associations.links(*map(split_words, pairs[at]))
        count = 1
        while chance.random() < _ANOTHER and count < len(PLACEHOLDERS):
            count += 1
        links = sorted(chance.sample(links, min(count, len(links))))
        source, target = (_replace(pairs[at][side], [link[side] for link in links]) for side in (0, 1))
        result[at] = source, target
    return result


def _replace(text: str, words: Sequence[Word]) -> str:
    """The text with a stand-in for each word, spaced as `mask_pair` spaces it."""
    for word, stand_in in sorted(zip(words, PLACEHOLDERS, strict=False), reverse=True):
        before, after = text[: word.start], text[word.end :]
        text = before + " " * before[-1:].isalnum() + stand_in + " " * after[:1].isalnum() + after
    return text
