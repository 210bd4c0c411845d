"""The settings of a phrase-based build."""

from pydantic import BaseModel, ConfigDict, Field

from hybridmt.lm.ngrams import MAX_ORDER
from hybridmt.recipes.adapting import SelectSettings
from hybridmt.smt.decoder.settings import SearchSettings
from hybridmt.smt.phrases.extraction import MAX_PHRASE_LENGTH
from hybridmt.text.segments import MAX_TOKENS


class BuildSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    dev_size: int = Field(default=5000, ge=1)
    max_length: int = Field(default=MAX_TOKENS, ge=1, le=500)
    split_hyphens: bool = True
    lm_order: int = Field(default=MAX_ORDER, ge=1, le=MAX_ORDER)
    max_phrase_length: int = Field(default=7, ge=1, le=MAX_PHRASE_LENGTH)
    tune_iterations: int = Field(default=21, ge=0)
    seed: int = Field(default=1, ge=0)
    search: SearchSettings = SearchSettings()
    selection: SelectSettings = SelectSettings()
