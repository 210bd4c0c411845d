"""All that training needs to go on exactly where it stopped, in one file.

The position in the data and the random numbers need no saving: both follow from the seed and the step.
"""

from collections import defaultdict
from pathlib import Path

import torch
from pydantic import BaseModel
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from hybridmt.nmt.models.base import Network
from hybridmt.runtime.files import replacing_file

Weights = dict[str, Tensor]


class Validation(BaseModel):
    step: int
    loss: float  # per token, on the training batches since the validation before
    bleu: float


class Record(BaseModel):
    step: int = 0
    steps: int | None = None  # the planned number, once it is fixed
    tokens: int = 0
    seconds: float = 0
    validations: list[Validation] = []
    recent_loss: float = 0
    recent_tokens: int = 0
    bleu: float = 0  # of the final weights
    averaged: int = 0  # how many checkpoints they are the mean of


class Checkpoint:
    def __init__(self, path: Path, network: Network, optimizer: torch.optim.Optimizer) -> None:
        """Restores the network and the optimiser if `path` exists."""
        self.path, self.network, self.optimizer = path, network, optimizer
        self.record = Record()
        self.best: dict[int, Weights] = {}  # by step
        if path.exists():
            self._restore()

    def save(self) -> None:
        groups = {
            "network 0": self.network.state_dict(),
            **{
                f"optimizer {number}": state for number, state in self.optimizer.state_dict()["state"].items()
            },
            **{f"best {step}": weights for step, weights in self.best.items()},
        }
        tensors = {f"{group} {name}": tensor for group in groups for name, tensor in groups[group].items()}
        with replacing_file(self.path) as partial:
            save_file(tensors, partial, metadata={"record": self.record.model_dump_json()})

    def _restore(self) -> None:
        groups: dict[str, dict[int, Weights]] = defaultdict(lambda: defaultdict(dict))
        with safe_open(self.path, framework="pt") as file:
            self.record = Record.model_validate_json(file.metadata()["record"])
            for key in file.keys():  # noqa: SIM118
                kind, number, name = key.split()
                groups[kind][int(number)][name] = file.get_tensor(key).clone()
        self.network.load_state_dict(groups["network"][0])
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": dict(groups["optimizer"])})
        self.best = dict(groups["best"])
