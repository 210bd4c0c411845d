"""Text as each metric sees it: ids of words, or of characters."""

import functools
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.vocabulary import Vocabulary

Split = Callable[[str], Sequence[str]]


def character_ids(lines: Sequence[str]) -> Ragged:
    """The code points without white space, as chrF takes them."""
    joined = ["".join(line.split()) for line in lines]
    points = np.frombuffer("".join(joined).encode("utf-32-le"), dtype="<i4")
    return Ragged(points.astype(np.int32), offsets_of([len(line) for line in joined]))


class WordEncoder:
    """Tokenises lines and numbers their words.

    `cut` gives the chunks of a line that `tokenize` can take one at a time. Most chunks are repeats, and
    each distinct one is tokenised once.
    """

    def __init__(self, tokenize: Split, cut: Split = lambda line: [line.rstrip()]) -> None:
        self.vocabulary = vocabulary = Vocabulary()
        self._cut = cut
        self._ids = functools.cache(lambda chunk: tuple(map(vocabulary.add, tokenize(chunk))))

    def encode(self, lines: Sequence[str]) -> Ragged:
        return Ragged.from_rows(list(chain.from_iterable(map(self._ids, self._cut(line)))) for line in lines)


def sacrebleu_encoder(tokenizer: Any) -> WordEncoder:
    def tokenize(text: str) -> list[str]:
        return tokenizer(text).split()

    # No rule of 13a looks across a space.
    return WordEncoder(tokenize, str.split) if tokenizer.signature() == "13a" else WordEncoder(tokenize)


def engine_encoder(language: str, lowercase: bool) -> WordEncoder:
    """The tokens that hybridmt's SMT engine works with."""
    from hybridmt.text.tokenizer import Tokenizer, chunks

    tokenizer = Tokenizer(language)

    def tokenize(chunk: str) -> list[str]:
        return [token.lower() if lowercase else token for token in tokenizer.tokenize_chunk(chunk)]

    return WordEncoder(tokenize, lambda line: chunks([line]))
