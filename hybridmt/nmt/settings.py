"""A network's shape, and how it is trained."""

import math
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Shape(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    architecture: Literal["transformer", "lstm"] = "transformer"
    width: int = Field(ge=8, le=4096)
    encoder_layers: int = Field(ge=1, le=48)
    decoder_layers: int = Field(ge=1, le=48)

    @property
    def heads(self) -> int:
        return max(self.width // 64, 4)

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % (2 * self.heads if self.architecture == "transformer" else 2):
            raise ValueError("the width must be a multiple of 64, or of 8 below 256")
        return self


class Regime(BaseModel):
    """Training stops at `steps` or, if that is None, at the step count that fits into `minutes`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    steps: int | None = Field(default=None, ge=1)
    minutes: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    learning_rate: float = Field(gt=0)
    halving_steps: int | None = None  # if set, the rate halves this often; else it rises, then falls to zero
    batch_tokens: int = Field(ge=1)
    batch_sentences: int | None = None
    dropout: float = Field(ge=0, lt=1)
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)
    patience: int = Field(default=5, ge=1)  # validations without a better dev BLEU
    averaged: int = Field(default=3, ge=1)  # how many of the best checkpoints
    seed: int = Field(default=1, ge=0)


PAPER_SHAPE = Shape(architecture="lstm", width=1000, encoder_layers=2, decoder_layers=2)
PAPER_REGIME = Regime(
    steps=200_000,
    learning_rate=0.001,
    halving_steps=10_000,
    batch_tokens=64 * 81,
    batch_sentences=64,
    dropout=0.2,
    patience=10,
    averaged=1,
)
PAPER_MAX_PIECES, MAX_PIECES = 80, 200  # longer pairs are not trained on


def paper_vocabulary_size(languages: tuple[str, str]) -> int:
    return 20_000 if {"ar", "zh"} & set(languages) else 32_000


def default_vocabulary_size(lines: list[str]) -> int:
    """Joint pieces for both sides of a corpus. An alphabet such as Chinese's comes on top."""
    size = max(100 * round(math.sqrt(sum(map(len, lines))) / 30), 500)
    return min(size + max(len(set().union(*lines)) - 200, 0), 32_000)


def default_shape(target_tokens: int, on_accelerator: bool) -> Shape:
    """As large as the data can fill and, on a CPU, as small as can be trained in an hour or so."""
    if target_tokens < 100_000:
        return Shape(width=128, encoder_layers=2, decoder_layers=2)
    if target_tokens < 3_000_000 or not on_accelerator:
        return Shape(width=256, encoder_layers=3, decoder_layers=3)
    return Shape(width=512, encoder_layers=6, decoder_layers=6)


def default_regime(target_tokens: int, epoch_tokens: int, shape: Shape, on_accelerator: bool) -> Regime:
    """`epoch_tokens` counts the repeats of upsampled pairs, and `target_tokens` does not."""
    batch_tokens = 512 if target_tokens < 100_000 else 1536
    if on_accelerator and target_tokens >= 3_000_000:
        batch_tokens = 12_288
    return Regime(
        steps=min(max(40 * epoch_tokens // batch_tokens, 500), 200_000),
        learning_rate=0.03 / math.sqrt(shape.width) if shape.architecture == "transformer" else 0.001,
        batch_tokens=batch_tokens,
        dropout=0.25 if target_tokens < 3_000_000 else 0.1,
    )
