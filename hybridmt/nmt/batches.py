"""Batches of about equal size in tokens, made of sentences of about equal length."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import torch

from hybridmt.nmt.subwords import END, PAD, START
from hybridmt.text.ragged import Ragged


class Examples(NamedTuple):
    """Sentence pairs as piece ids. Every row ends in END."""

    source: Ragged
    target: Ragged

    @classmethod
    def from_pieces(cls, source: Iterable[Sequence[int]], target: Iterable[Sequence[int]]) -> Examples:
        return cls(with_ends(source), with_ends(target))

    def take(self, rows: np.ndarray) -> Examples:
        return Examples(self.source.take(rows), self.target.take(rows))


def with_ends(rows: Iterable[Sequence[int]]) -> Ragged:
    return Ragged.from_rows([*row, END] for row in rows)


class Batch(NamedTuple):
    source: torch.Tensor  # [sentence, position]
    target_inputs: torch.Tensor  # [sentence, position]: START, then the target without its END
    real: torch.Tensor  # [token]: the places in the flattened target that are not padding
    labels: torch.Tensor  # [token]
    tokens: np.ndarray  # [token]: each label's index among all target tokens of the examples


def pad(rows: Ragged) -> np.ndarray:
    lengths = rows.lengths()
    padded = np.full((rows.row_count, lengths.max()), PAD, dtype=np.int64)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = rows.values
    return padded


def make_batch(examples: Examples, rows: np.ndarray, device: torch.device) -> Batch:
    source, target = examples.take(rows)
    labels = pad(target)
    inputs = np.roll(labels, 1, axis=1)
    inputs[:, 0] = START
    real = np.flatnonzero(labels != PAD)
    tokens = (examples.target.offsets[rows, None] + np.arange(labels.shape[1])).ravel()[real]
    arrays = pad(source), inputs, real, labels.ravel()[real]
    return Batch._make([*(torch.from_numpy(array).to(device) for array in arrays), tokens])


def cut_batches(
    rows: np.ndarray, lengths: np.ndarray, tokens: int, sentences: int | None = None
) -> list[np.ndarray]:
    """Cut `rows`, in their order, into batches of at most `tokens` once padded, or of one row."""
    cuts, longest = [0], 0
    for at, length in enumerate(lengths[rows].tolist()):
        size, longest = at - cuts[-1], max(longest, length)
        if size and ((size + 1) * longest > tokens or size == sentences):
            cuts.append(at)
            longest = length
    return np.split(rows, cuts[1:]) if len(rows) else []


def batches_by_length(lengths: np.ndarray, tokens: int) -> list[np.ndarray]:
    """Every row once, the longest first: a lack of memory then shows at once."""
    return cut_batches(np.argsort(-lengths, kind="stable"), lengths, tokens)


def longer_sides(examples: Examples) -> np.ndarray:
    return np.maximum(examples.source.lengths(), examples.target.lengths())


def training_batches(
    examples: Examples, repeats: np.ndarray, tokens: int, sentences: int | None, seed: int
) -> Iterator[np.ndarray]:
    """The rows of each batch, for ever. Row `r` occurs `repeats[r]` times an epoch. The seed fixes all."""
    lengths = longer_sides(examples)
    rows = np.repeat(np.arange(len(lengths)), repeats)
    for epoch in count():
        random = np.random.default_rng([seed, epoch])
        shuffled = random.permutation(rows)
        batches = cut_batches(
            shuffled[np.argsort(lengths[shuffled], kind="stable")], lengths, tokens, sentences
        )
        yield from (batches[at] for at in random.permutation(len(batches)))
