"""A model for Moses' decoder: its features, their files, and its options.

A moses.ini can make the decoder write any file, open a port or run a script. So the decoder never gets one
from outside: it gets one that is written from a `MosesModel`, which holds only what is listed here.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hybridmt.runtime.errors import UserError

TEXT_TABLE, REORDERING, KENLM = "PhraseDictionaryMemory", "LexicalReordering", "KENLM"
TARGET_NPLM, BILINGUAL_NPLM = "NeuralLM", "BilingualNPLM"
UNKNOWN_WORD_PENALTY = "UnknownWordPenalty"
PHRASE_TABLES = (
    TEXT_TABLE,
    "PhraseDictionaryBinary",
    "PhraseDictionaryCompact",
    "PhraseDictionaryOnDisk",
    "ProbingPT",
)
FILE_ARGUMENTS = ("path", "source_vocab", "target_vocab")
CUBE_PRUNING = "1"  # its [search-algorithm]
USUAL_LONGEST_PHRASE = 20  # what Moses takes for [max-phrase-length]
MOST_FACTORS = 4

_FACTORS = {"input-factor", "output-factor"}
_ARGUMENTS = {  # by kind of feature, beside name and num-features
    UNKNOWN_WORD_PENALTY: set(),
    "WordPenalty": set(),
    "PhrasePenalty": set(),
    "Distortion": set(),
    **{kind: {"path", "table-limit", "cache-size", *_FACTORS} for kind in PHRASE_TABLES},
    "Generation": {"path", *_FACTORS},
    REORDERING: {"path", "type", "default-scores", *_FACTORS},
    "OpSequenceModel": {"path", "support-features", "load", *_FACTORS},
    KENLM: {"path", "factor", "order", "lazyken", "load", "oov-feature"},
    TARGET_NPLM: {"path", "factor", "order", "oov-feature"},
    BILINGUAL_NPLM: {*FILE_ARGUMENTS, "order", "source_window", "cache_size", "premultiply"},
}
_NUMBERS = r"[-+.e0-9 ]*"
_SWITCH = r"true|false|yes|no|[01]?"
OPTIONS = {  # the sections that a model may set, and the form of their lines
    "mapping": r"([0-9]+ +)?[TG] +[0-9]+",
    "search-algorithm": r"[01]",  # the others are for syntax-based models
    "input-factors": r"0",
    "output-factors": r"0",
    "beam-threshold": _NUMBERS,
    "cube-pruning-diversity": _NUMBERS,
    "decoding-graph-backoff": _NUMBERS,
    "distortion-limit": _NUMBERS,
    "early-discarding-threshold": _NUMBERS,
    "max-partial-trans-opt": _NUMBERS,
    "max-phrase-length": r"[1-9][0-9]*",
    "max-trans-opt-per-coverage": _NUMBERS,
    "stack": _NUMBERS,
    "stack-diversity": _NUMBERS,
    "translation-option-threshold": _NUMBERS,
    "cube-pruning-lazy-scoring": _SWITCH,
    "disable-discarding": _SWITCH,
    "drop-unknown": _SWITCH,
    "early-distortion-cost": _SWITCH,
    "lmodel-oov-feature": _SWITCH,
    "monotone-at-punctuation": _SWITCH,
}
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_VALUE = re.compile(r"[A-Za-z0-9_+,.-]+")


@dataclass(frozen=True)
class Feature:
    """One line of the section [feature]."""

    kind: str  # Moses' name for it, such as KENLM
    name: str
    arguments: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, Path] = field(default_factory=dict)  # the FILE_ARGUMENTS

    def __post_init__(self) -> None:
        if self.kind not in _ARGUMENTS:
            raise UserError(
                f"The feature {self.kind!r} is not one that hybridmt lets Moses run. Tune without it."
            )
        if not _NAME.fullmatch(self.name):
            raise UserError(f"A feature is named {self.name!r}. Use only letters, digits, - and _.")
        allowed = {"num-features", *_ARGUMENTS[self.kind]}
        wanted_files = allowed.intersection(FILE_ARGUMENTS)
        for key, value in self.arguments.items():
            if key not in allowed - wanted_files or not _VALUE.fullmatch(value):
                setting = f"{key}={value}"
                raise UserError(f"{self.name} has {setting!r}, which hybridmt does not pass on. Remove it.")
        if set(self.files) != wanted_files:
            raise UserError(
                f"{self.name} takes {', '.join(sorted(wanted_files)) or 'no file'}. Give just that."
            )


@dataclass(frozen=True)
class MosesModel:
    features: Sequence[Feature]
    options: Mapping[str, Sequence[str]] = field(default_factory=dict)  # they overrule the search settings
    escaped: bool = True  # whether its tables write & ' " [ ] as entities

    def __post_init__(self) -> None:
        if len({feature.name.lower() for feature in self.features}) < len(self.features):
            raise UserError("Two of the model's features have the same name. Rename one.")
        if not self.of_kind(*PHRASE_TABLES):
            raise UserError("The model has no phrase table. Give a phrase-based model.")
        for section, lines in self.options.items():
            if section not in OPTIONS or not all(re.fullmatch(OPTIONS[section], line) for line in lines):
                setting = " ".join([f"[{section}]", *lines])
                raise UserError(f"The model sets {setting!r}, which hybridmt does not pass on. Remove it.")

    @property
    def takes_tags(self) -> bool:
        """The bilingual model crashes on the phrase of an XML tag, which has no word links."""
        return not self.of_kind(BILINGUAL_NPLM)

    @property
    def extra_factors(self) -> int:
        """How many factors after the word itself its n-gram models need of every target word."""
        read = {feature.arguments.get("factor") for feature in self.of_kind(KENLM)}
        return max((factor for factor in range(MOST_FACTORS) if str(factor) in read), default=0)

    def of_kind(self, *kinds: str) -> list[Feature]:
        return [feature for feature in self.features if feature.kind in kinds]


def output_factors(extra: int) -> str:
    """How a table's line in moses.ini says that its target words have so many factors after the first."""
    return ",".join(map(str, range(1 + extra)))


def standard_features(
    phrase_table: Path, reordering: Path | None, scores: int = 4, extra_factors: int = 0
) -> list[Feature]:
    """All but the language models, under the native engine's names and in its order."""
    factors = {"input-factor": "0", "output-factor": "0"}
    arguments = {"num-features": str(scores), **factors, "output-factor": output_factors(extra_factors)}
    features = [
        Feature(TEXT_TABLE, "phrase_table", arguments, {"path": phrase_table}),
        Feature("WordPenalty", "word_penalty"),
        Feature("PhrasePenalty", "phrase_penalty"),
        Feature(UNKNOWN_WORD_PENALTY, "unknown_words"),
        Feature("Distortion", "distortion"),
    ]
    if reordering:
        arguments = {"num-features": "6", "type": "wbe-msd-bidirectional-fe-allff", **factors}
        features.append(Feature(REORDERING, "reordering", arguments, {"path": reordering}))
    return features


def ngram_feature(name: str, path: Path, order: int, factor: int = 0) -> Feature:
    """`path` is an ARPA file or a KenLM binary."""
    return Feature(KENLM, name, {"factor": str(factor), "order": str(order)}, {"path": path})
