"""What a user may choose about neural training. Whatever is None follows from the data and the hardware."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hybridmt.nmt.settings import (
    PAPER_REGIME,
    PAPER_SHAPE,
    Regime,
    Shape,
    default_regime,
    default_shape,
    pretrained_regime,
)
from hybridmt.runtime.errors import UserError

Minutes = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class TrainSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    preset: Literal["default", "paper"] = "default"
    minutes: Minutes | None = None
    steps: int | None = Field(default=None, ge=1)
    width: int | None = Field(default=None, ge=8, le=4096)
    layers: int | None = Field(default=None, ge=1, le=48)
    vocabulary_size: int | None = Field(default=None, ge=1, le=64_000)
    batch_tokens: int | None = Field(default=None, ge=1)
    learning_rate: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    dropout: float | None = Field(default=None, ge=0, lt=1)
    seed: int = Field(default=1, ge=0)
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"

    def check(self, inherited: Collection[str] = (), parent_option: str = "") -> None:
        """Refuse a conflict before any work. `parent_option` names the system that fixes `inherited`."""
        if self.minutes and self.steps:
            raise UserError("--minutes and --steps both say how long to train. Give one of them.")
        for name in inherited:
            if getattr(self, name):
                option = "--" + name.replace("_", "-")
                raise UserError(f"{option} is fixed by the system of {parent_option}. Leave it out.")
        self.shape(0, False, None)

    def shape(self, tokens: int, on_accelerator: bool, like: Shape | None) -> Shape:
        base = like or (PAPER_SHAPE if self.preset == "paper" else default_shape(tokens, on_accelerator))
        chosen = _given(width=self.width, encoder_layers=self.layers, decoder_layers=self.layers)
        try:
            return Shape.model_validate(base.model_dump() | chosen)
        except ValidationError as error:
            raise UserError(f"--width {self.width} does not fit. Give a multiple of 64.") from error

    def regime(
        self, tokens: int, epoch_tokens: int, shape: Shape, on_accelerator: bool, is_fine_tuning: bool
    ) -> Regime:
        base = (
            PAPER_REGIME
            if self.preset == "paper"
            else default_regime(tokens, epoch_tokens, shape, on_accelerator)
        )
        fields = base.model_dump()
        if shape.imported:
            fields = pretrained_regime(epoch_tokens, shape, on_accelerator).model_dump()
        elif is_fine_tuning:
            fields |= {"learning_rate": base.learning_rate / 4, "steps": max((base.steps or 0) // 4, 200)}
        if self.minutes:
            fields |= {"steps": None, "minutes": self.minutes}
        chosen = self.model_dump(include={"steps", "batch_tokens", "learning_rate", "dropout", "seed"})
        return Regime.model_validate(fields | _given(**chosen))


class DistillSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    lambdas: tuple[Annotated[float, Field(ge=0, le=1)], ...] = Field(default=(0.5,), min_length=1)
    temperature: float = Field(default=1, ge=0.1, le=10)
    recipe: Literal["filtered", "plain", "pair-trust", "token-trust", "sequence"] = "filtered"
    top_k: int = Field(default=16, ge=0, le=1024)  # 0 is exact KL
    cache_gigabytes: float = Field(default=4, gt=0, allow_inf_nan=False)
    upsample: int | None = Field(default=None, ge=1)
    teacher_minutes: Minutes | None = None

    def student_lambdas(self, preset: str) -> tuple[float, ...]:
        """`lambdas`, whose default is the paper's. Filtered data does better with half of that."""
        is_free = "lambdas" not in self.model_fields_set and preset != "paper"
        return (0.25,) if is_free and self.recipe == "filtered" else self.lambdas


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
