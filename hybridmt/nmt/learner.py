"""One step of training. Under torchrun, each process has a learner, which takes its share of the batch."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import torch
from torch import Tensor

from hybridmt.nmt import team
from hybridmt.nmt.batches import Examples, make_batch
from hybridmt.nmt.devices import keep_freed_memory, mixed_precision
from hybridmt.nmt.losses import backpropagate
from hybridmt.nmt.models.base import Network
from hybridmt.nmt.settings import Regime
from hybridmt.nmt.teachers import Teacher
from hybridmt.runtime.progress import log

_MOST_GRADIENT_NORM = 1.0


class Failure(Enum):
    """Why a step changed no weights. All processes come to the same answer."""

    NOT_A_NUMBER = auto()
    OUT_OF_MEMORY = auto()


@dataclass
class Learner:
    network: Network
    optimizer: torch.optim.Optimizer
    examples: Examples
    teacher: Teacher | None
    regime: Regime
    parts: int = 1  # a share is taken in this many parts, which rises whenever memory runs out

    def tokens(self, rows: np.ndarray) -> int:
        offsets = self.examples.target.offsets
        return int((offsets[rows + 1] - offsets[rows]).sum())

    def step(self, number: int, rows: np.ndarray, rate: float) -> float | Failure:
        """Learn from the batch `rows`, and return its summed loss."""
        keep_freed_memory()
        own_loss = self._gradients(number, rows[team.rank() :: team.size()], 1 / self.tokens(rows))
        tally = torch.tensor([own_loss or 0.0, own_loss is None], device=self.network.device)
        loss, failures = team.add_up(tally).tolist()
        if failures:
            return Failure.OUT_OF_MEMORY
        team.add_up_gradients(list(self.network.parameters()))
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MOST_GRADIENT_NORM)
        if not math.isfinite(loss + float(norm)):  # before the update, so that no checkpoint ever holds a NaN
            return Failure.NOT_A_NUMBER
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        return loss

    def _gradients(self, number: int, rows: np.ndarray, scale: float) -> float | None:
        """Backpropagate `scale` times the rows' loss, and return the loss. None: not even one row fits."""
        seed = np.random.SeedSequence([self.regime.seed, number, team.rank()]).generate_state(1)[0]
        while True:
            self.optimizer.zero_grad()
            torch.manual_seed(int(seed))
            try:
                parts = np.array_split(rows, self.parts)
                return sum(float(self._backpropagate(part, scale)) for part in parts if len(part))
            except torch.OutOfMemoryError:
                if self.parts >= len(rows):
                    return None
                self.parts *= 2
                log.warning("The device ran out of memory. Each batch is now taken in %d parts.", self.parts)

    def _backpropagate(self, rows: np.ndarray, scale: float) -> Tensor:
        network, smoothing = self.network.train(), self.regime.label_smoothing
        batch = make_batch(self.examples, rows, network.device)
        with mixed_precision(network.device):
            soft = self.teacher(batch) if self.teacher else None
            matrix, bias = network.output_matrix, network.output_bias
            return backpropagate(network(batch), matrix, batch.labels, smoothing, soft, scale, bias)
