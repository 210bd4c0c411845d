"""What a moses.ini means to the native engine. Whatever would be scored otherwise there is refused."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from hybridmt.moses import ini_values as values
from hybridmt.moses.ini_reader import IniFeature, MosesIni
from hybridmt.moses.model import CUBE_PRUNING, REORDERING, TEXT_TABLE, UNKNOWN_WORD_PENALTY, output_factors
from hybridmt.runtime.errors import UserError
from hybridmt.smt.decoder.settings import MAX_LIST_SIZE, MAX_POP_LIMIT, SearchSettings
from hybridmt.smt.features.coverage import MAX_DISTORTION_LIMIT
from hybridmt.smt.model import UNKNOWN_WORDS, WORD_PENALTY
from hybridmt.smt.phrases.table import ORIENTATIONS

# Moses' features that have no file, by the native engine's names for them.
_PENALTIES = {
    WORD_PENALTY: "WordPenalty",
    "phrase_penalty": "PhrasePenalty",
    UNKNOWN_WORDS: UNKNOWN_WORD_PENALTY,
    "distortion": "Distortion",
}
_POPS_PER_STACK_ENTRY = 5  # Moses' plain stack search tries many more hypotheses than a stack keeps
_EVERY_CANDIDATE = 2**31 - 1
_RANGES = {
    "pop_limit": (1, MAX_POP_LIMIT),
    "distortion_limit": (0, MAX_DISTORTION_LIMIT),
    "mbr_size": (1, MAX_LIST_SIZE),
}

_ARGUMENTS = {"path", "num-features", "table-limit", "type", "order", "cache-size", "lazyken", "load"}
# The first three are read below. The others only prune the search, and change no score.
_OPTIONS = {
    *("stack", "max-phrase-length", "max-trans-opt-per-coverage"),
    *("beam-threshold", "stack-diversity", "early-discarding-threshold", "disable-discarding"),
    *("max-partial-trans-opt", "translation-option-threshold"),
    *("cube-pruning-diversity", "cube-pruning-lazy-scoring"),
}
# Any other option must be off, or have one of these values.
_ONLY = {"mapping": ("0 T 0", "T 0"), "search-algorithm": ("0", CUBE_PRUNING), "mbr-scale": ()}


@dataclass(frozen=True)
class NativePlan:
    table: IniFeature
    reordering: IniFeature | None
    language_models: dict[str, IniFeature]  # by the native engine's names for them
    weights: dict[str, list[float]]
    search: SearchSettings
    longest_phrase: int


def plan_native(ini: MosesIni, chosen: Mapping[str, int], class_models: Sequence[str] = ()) -> NativePlan:
    """`chosen` holds fields of SearchSettings that are to replace what the file says.

    `class_models` name the target factors after the first, where hybridmt wrote them and has their classes.
    """
    name_of_factor = {str(factor): name for factor, name in enumerate(class_models, start=1)}
    if refused := list(dict.fromkeys([*_refused_features(ini, name_of_factor), *_refused_options(ini)])):
        raise UserError(
            f"{ini.path}: the native engine cannot honour {', '.join(refused)}. "
            "Import it with --engine moses, which takes the model as it is."
        )
    by_kind = {feature.kind: feature for feature in ini.features}
    models = [feature for feature in ini.features if feature.kind in values.NGRAM_KINDS]
    if TEXT_TABLE not in by_kind or not models:
        lacking = "language model" if TEXT_TABLE in by_kind else "phrase table"
        raise UserError(f"{ini.path} names no {lacking}, which the native engine needs. Is the file whole?")
    table, reordering = by_kind[TEXT_TABLE], by_kind.get(REORDERING)
    word_names = (f"lm{number if number > 1 else ''}" for number in count(1))
    language_models = {
        name_of_factor.get(model.arguments.get("factor", "0")) or next(word_names): model for model in models
    }

    def weights_or_zeros(feature: IniFeature | None, width: int) -> list[float]:
        return values.feature_weights(ini, feature, width) if feature else [0.0] * width

    weights = {
        "phrase_table": values.feature_weights(ini, table),
        **{name: weights_or_zeros(by_kind.get(kind), 1) for name, kind in _PENALTIES.items()},
        "reordering": weights_or_zeros(reordering, 2 * ORIENTATIONS),
        **{name: weights_or_zeros(model, 1) for name, model in language_models.items()},
    }
    longest = values.number_option(ini, "max-phrase-length")
    return NativePlan(table, reordering, language_models, weights, _search(ini, table, chosen), longest)


def _refused_features(ini: MosesIni, factors: Collection[str]) -> Iterator[str]:
    seen, unread = set(), set(factors)
    for feature in ini.features:
        kind, name = feature.kind, feature.name
        if kind not in (TEXT_TABLE, REORDERING, *values.NGRAM_KINDS, *_PENALTIES.values()):
            yield f"the feature {kind} ({name})"
            continue
        if kind in seen and kind not in values.NGRAM_KINDS:
            yield f"a second {kind} ({name})"
        seen.add(kind)
        if kind == REORDERING and not _is_msd_bidirectional_fe(feature.arguments.get("type", "")):
            yield f"the reordering type {feature.arguments.get('type', '(none)')} of {name}"
        for key, value in feature.arguments.items():
            is_plain = key.endswith(("factor", "oov-feature")) and value in values.OFF
            if key == "factor" and value in unread:
                unread.remove(value)
            elif (kind, key, value) == (TEXT_TABLE, "output-factor", output_factors(len(factors))):
                continue
            elif not (key in _ARGUMENTS or key in values.IDLE_ARGUMENTS or is_plain):
                yield f"{key}={value} of {name}"
    if ini.sparse_weights:
        yield f"weights that belong to no feature ({next(iter(ini.sparse_weights))})"


def _is_msd_bidirectional_fe(model: str) -> bool:
    """`wbe` and `phrase` differ in training only."""
    return set(model.split("-")) - {"wbe", "phrase", "allff"} == {"msd", "bidirectional", "fe"}


def _refused_options(ini: MosesIni) -> Iterator[str]:
    for name, lines in values.active_options(ini).items():
        value = " ".join(lines)
        if name not in _OPTIONS and value.lower() not in map(str.lower, _ONLY.get(name, values.OFF)):
            yield f"[{name}] {value[:40]}"


def _search(ini: MosesIni, table: IniFeature, chosen: Mapping[str, int]) -> SearchSettings:
    if ini.options.get("search-algorithm") != [CUBE_PRUNING]:
        stack = values.number_option(ini, "stack") or MAX_POP_LIMIT
        chosen = {"pop_limit": min(_POPS_PER_STACK_ENTRY * stack, MAX_POP_LIMIT), **chosen}
    settings = values.search_values(ini, chosen)
    for name, (least, most) in _RANGES.items():
        if not least <= settings[name] <= most:
            option, value = values.SEARCH_OPTIONS[name], settings[name]
            refused = f"a {option} of {value}" if value >= 0 else f"an unlimited {option}"
            raise UserError(
                f"{ini.path}: the native engine cannot honour {refused}. "
                f"Give --{name.replace('_', '-')} a value from {least} to {most:,}, or use --engine moses."
            )
    limits = (
        values.number_argument(ini, table, "table-limit", values.TABLE_LIMIT),
        values.number_option(ini, "max-trans-opt-per-coverage"),
    )
    # Moses ranks all of a phrase's translations by their weighted score before it applies these limits.
    option_limit = min([_EVERY_CANDIDATE, *filter(None, limits)])
    return SearchSettings.model_validate(
        {"candidate_limit": _EVERY_CANDIDATE, "option_limit": option_limit, **settings}
    )
