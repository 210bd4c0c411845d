"""A teacher's distributions over each target position: computed at every step, or looked up."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch

from hybridmt.core.arrays import ArrayWriter, load_struct
from hybridmt.nmt.batches import Batch, Examples
from hybridmt.nmt.losses import SoftTargets
from hybridmt.nmt.models.base import Network
from hybridmt.nmt.scoring import mean_per_pair, predictions

Teacher = Callable[[Batch], SoftTargets]
Trust = Literal["none", "pair", "token"]

_BYTES_PER_PIECE = 4  # a uint16 id and a float16 log probability
_FEWEST_PIECES = 4


class TopPieces(NamedTuple):
    """The teacher's likeliest pieces at each target token. It serves every epoch, lambda and temperature."""

    pieces: np.ndarray  # [token, k]
    log_probs: np.ndarray


def affordable_top_k(wanted: int, tokens: int, most_bytes: float) -> int:
    """The k whose cache stays within the bound, or 0 if only a uselessly small one would."""
    k = min(wanted, int(most_bytes // (tokens * _BYTES_PER_PIECE)))
    return k if k >= min(wanted, _FEWEST_PIECES) else 0


def write_top_pieces(folder: Path, network: Network, examples: Examples, k: int) -> None:
    """Write a TopPieces straight to disk."""
    k = min(k, network.vocabulary_size)
    with (
        ArrayWriter(folder / "pieces.npy", np.uint16, (k,)) as pieces,
        ArrayWriter(folder / "log_probs.npy", np.float16, (k,)) as logs,
    ):
        for tokens, _, log_probs in predictions(network, examples):
            top_logs, top_pieces = (part.cpu().numpy() for part in log_probs.topk(k, sorted=False))
            sentence_starts = np.flatnonzero(np.diff(tokens) != 1) + 1
            for start, stop in pairwise([0, *sentence_starts.tolist(), len(tokens)]):
                logs.write_at(tokens[start], top_logs[start:stop])
                pieces.write_at(tokens[start], top_pieces[start:stop])


@dataclass
class CachedTeacher:
    """The teacher's distribution is taken to be its top pieces, scaled to add up to 1."""

    folder: Path  # of a TopPieces, which each process of a team maps for itself
    shares: np.ndarray
    temperature: float

    @cached_property
    def _top(self) -> TopPieces:
        return load_struct(self.folder, TopPieces)

    def __call__(self, batch: Batch) -> SoftTargets:
        arrays = (self.shares, np.float32), (self._top.pieces, np.int64), (self._top.log_probs, np.float32)
        shares, pieces, logs = (
            torch.from_numpy(values[batch.tokens].astype(dtype)).to(batch.labels.device)
            for values, dtype in arrays
        )
        return SoftTargets(shares, self.temperature, lambda rows: (logs[rows], pieces[rows]))


@dataclass
class ExactTeacher:
    network: Network
    shares: np.ndarray
    temperature: float

    def __call__(self, batch: Batch) -> SoftTargets:
        with torch.no_grad():
            outputs = self.network(batch)
        shares = torch.from_numpy(self.shares[batch.tokens]).to(outputs.device)
        return SoftTargets(shares, self.temperature, lambda rows: (self.network.logits(outputs[rows]), None))


def distrust(
    kind: Trust, losses: np.ndarray, examples: Examples, dev_losses: np.ndarray, dev: Examples
) -> np.ndarray:
    """For each target token, from 0 to 1, how far the teacher doubts it or its pair.

    Doubt starts where the teacher's loss passes its median on the dev set, which is clean and unseen. It is
    complete where the loss passes all of the dev set's.
    """
    if kind == "pair":
        losses = np.repeat(mean_per_pair(losses, examples), examples.target.lengths())
        dev_losses = mean_per_pair(dev_losses, dev)
    return np.maximum(2 * np.searchsorted(np.sort(dev_losses), losses) / len(dev_losses) - 1, 0)
