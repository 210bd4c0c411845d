"""The settings of a phrase-based build."""

import tomllib
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from hybridmt.data import moses_config_folder
from hybridmt.lm.ngrams import MAX_ORDER
from hybridmt.recipes.adapting import SelectSettings
from hybridmt.runtime.errors import UserError
from hybridmt.smt.decoder.settings import SearchSettings
from hybridmt.smt.features.word_classes import CLASS_LM, PAIR_LM
from hybridmt.smt.phrases.extraction import MAX_PHRASE_LENGTH
from hybridmt.text.segments import MAX_TOKENS
from hybridmt.tuning.tuner import Method

NeuralKind = Literal["target", "bilingual"]


def presets() -> dict[str, dict[str, Any]]:
    """The settings of each preset, by its name."""
    file = tomllib.loads((moses_config_folder() / "presets.toml").read_text(encoding="utf-8"))
    return {name: file["common"] | settings for name, settings in file["presets"].items()}


class BuildSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    engine: Literal["native", "moses"] = "native"
    aligner: Literal["native", "mgiza"] | None = None  # None: the engine's own
    preset: str | None = None  # it fills in the settings that are not given
    dev_size: int = Field(default=5000, ge=1)
    max_length: int = Field(default=MAX_TOKENS, ge=1, le=500)
    split_hyphens: bool = True
    back_off: bool = True  # from rare and unknown source words to their parts and stems
    lm_order: int = Field(default=MAX_ORDER, ge=1, le=MAX_ORDER)
    ngram_lm: bool = True
    class_lm: bool | None = None  # None: if the engine is native and has an n-gram model
    pair_lm: bool | None = None  # likewise
    neural_lm: tuple[NeuralKind, ...] = ()
    neural_lm_epochs: int | None = Field(default=None, ge=1)  # None: the engine's default
    max_phrase_length: int = Field(default=7, ge=1, le=MAX_PHRASE_LENGTH)
    smooth_phrases: bool | None = None  # None: if the engine is native
    tuner: Method | None = None  # None: expected BLEU, but PRO for Moses
    tune_iterations: int = Field(default=21, ge=0)
    seed: int = Field(default=1, ge=0)
    search: SearchSettings = SearchSettings()
    selection: SelectSettings = SelectSettings()

    @property
    def uses_mgiza(self) -> bool:
        return self.aligner == "mgiza" if self.aligner else self.engine == "moses"

    @property
    def uses_moses(self) -> bool:
        return self.uses_mgiza or self.engine == "moses"

    @property
    def tuning_method(self) -> Method:
        return self.tuner or ("pro" if self.engine == "moses" else "expected-bleu")

    @property
    def class_models(self) -> list[str]:
        """The names of the n-gram models over word classes."""
        by_default = self.engine == "native" and self.ngram_lm
        chosen = {CLASS_LM: self.class_lm, PAIR_LM: self.pair_lm}
        return [name for name, is_on in chosen.items() if (by_default if is_on is None else is_on)]

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        if not (name := given.get("preset")):
            return given
        if not (preset := presets().get(name)):
            raise UserError(f"There is no preset {name!r}. Choose from {', '.join(presets())}.")
        if not (preset | given).get("neural_lm"):
            del preset["neural_lm_epochs"]
        return preset | given

    @field_validator("neural_lm")
    @classmethod
    def _each_once(cls, kinds: tuple[NeuralKind, ...]) -> tuple[NeuralKind, ...]:
        return tuple(sorted(set(kinds), reverse=True))

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if not self.neural_lm and not self.ngram_lm:
            raise UserError("--no-ngram-lm leaves the system no language model. Give --neural-lm too.")
        if not self.neural_lm and self.neural_lm_epochs:
            raise UserError("--neural-lm-epochs has no neural model to apply to. Give --neural-lm too.")
        if self.engine == "moses" and self.class_models:
            raise UserError("Only the native engine trains --class-lm and --pair-lm. Leave them out.")
        if self.engine == "moses" and self.smooth_phrases:
            raise UserError("Only the native engine has --smooth-phrases. Leave it out.")
        if self.engine == "moses" and self.ngram_lm and self.lm_order == 1:
            raise UserError("KenLM has no models of order 1. Give --lm-order 2 or more.")
        return self
