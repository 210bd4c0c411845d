"""How hard the decoder searches."""

from pydantic import BaseModel, ConfigDict, Field

from hybridmt.smt.features.coverage import MAX_DISTORTION_LIMIT

MAX_POP_LIMIT = MAX_LIST_SIZE = 10_000


class SearchSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    pop_limit: int = Field(default=200, ge=1, le=MAX_POP_LIMIT, description="hypotheses kept per stack")
    distortion_limit: int = Field(
        default=6, ge=0, le=MAX_DISTORTION_LIMIT, description="the longest jump in the source"
    )
    candidate_limit: int = Field(
        default=100, ge=1, description="translations looked at per source phrase, by p(e|f)"
    )
    option_limit: int = Field(
        default=20, ge=1, description="how many of them are searched, by weighted score"
    )
    mbr_size: int = Field(
        default=200, ge=1, le=MAX_LIST_SIZE, description="hypotheses that MBR chooses among; 1 turns it off"
    )
