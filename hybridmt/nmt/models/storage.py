"""Making, saving and loading networks. Weights are safetensors, which can run no code."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from hybridmt.nmt.models.base import Network
from hybridmt.nmt.models.lstm import AttentionalLstm
from hybridmt.nmt.models.transformer import Transformer
from hybridmt.nmt.settings import Shape
from hybridmt.runtime.errors import UserError

FILE = "weights.safetensors"


def new_network(shape: Shape, vocabulary_size: int, seed: int = 0) -> Network:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return (Transformer if shape.architecture == "transformer" else AttentionalLstm)(
            shape, vocabulary_size
        )


def save_network(folder: Path, network: Network) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_file(network.state_dict(), folder / FILE)


def load_network(folder: Path, shape: Shape, vocabulary_size: int, device: torch.device) -> Network:
    network = new_network(shape, vocabulary_size)
    try:
        network.load_state_dict(load_file(folder / FILE))
    except (SafetensorError, RuntimeError) as error:
        raise UserError(f"{folder / FILE} is damaged or of another shape. Copy or build it again.") from error
    return network.to(device).eval()
