"""The native engine's half of `smt build`: from aligned text to a system folder."""

import shutil

from hybridmt.core.arrays import digest_arrays
from hybridmt.core.manifest import Component
from hybridmt.recipes.class_lm import ORDERS, class_lm_step
from hybridmt.recipes.lm import LM, lm_step
from hybridmt.recipes.neural_lm import NETWORKS, neural_lm_step
from hybridmt.recipes.phrases_step import phrases_step
from hybridmt.recipes.smt_settings import BuildSettings
from hybridmt.recipes.smt_steps import Build, Trained, seal_system, tune_step
from hybridmt.smt.engine import NativeEngine
from hybridmt.smt.phrases.settings import TableSettings
from hybridmt.systems.saving import new_system_folder
from hybridmt.systems.smt import (
    CLASS_NGRAM_LM,
    LEXICON,
    NEURAL_LM,
    NGRAM_LM,
    PHRASES,
    VOCABULARY,
    load_phrase_model,
    store_vocabularies,
)

_DISTORTION_LIMIT = 8  # the paper's model and Moses keep the usual 6
_DISTORTION_LIMIT_WITH_JUMPS = 10  # a model of jumps can tell the good long ones


def _with_default_search(settings: BuildSettings) -> BuildSettings:
    if settings.preset or "distortion_limit" in settings.search.model_fields_set:
        return settings
    limit = _DISTORTION_LIMIT_WITH_JUMPS if "bilingual" in settings.neural_lm else _DISTORTION_LIMIT
    search = settings.search.model_copy(update={"distortion_limit": limit})
    return settings.model_copy(update={"search": search})


def train_native(build: Build) -> Trained:
    """Extract phrases, train the language models, tune, and write the system."""
    build = build._replace(settings=_with_default_search(build.settings))
    cache, data, settings = build.cache, build.data, build.settings
    vocabularies = data.source_vocabulary, data.target_vocabulary
    table_settings = TableSettings(settings.max_phrase_length, smoothed=settings.smooth_phrases is not False)
    phrases = phrases_step(cache, data, build.links, table_settings, build.threads)
    steps = {PHRASES: phrases}  # by the component that each leaves in a subfolder
    components = {
        VOCABULARY: Component(kind="vocabularies"),
        PHRASES: Component(kind="phrase_table", settings={"max_length": settings.max_phrase_length}),
        LEXICON: Component(kind="lexicon"),
    }
    if settings.ngram_lm:
        steps[LM] = lm_step(cache, data.lm_text, settings.lm_order, build.threads)
        components[LM] = Component(kind=NGRAM_LM, settings={"order": settings.lm_order})
    for name in settings.class_models:
        steps[name] = class_lm_step(build, name)
        components[name] = Component(kind=CLASS_NGRAM_LM, settings={"order": ORDERS[name]})
    for kind in settings.neural_lm:
        for name, role in NETWORKS[kind].items():
            steps[name], shape = neural_lm_step(build, name, role)
            components[name] = Component(kind=NEURAL_LM, settings=shape.model_dump())

    model = load_phrase_model(vocabularies, components, lambda name: steps[name].folder / name)
    inputs = {
        "models": [step.key for step in steps.values()],
        "words": digest_arrays(*(vocabulary.to_array() for vocabulary in vocabularies)),
    }
    if neural := model.neural_models:  # the same step gives another network on other threads
        inputs["networks"] = digest_arrays(*(network.output_bias for network in neural.values()))
    tuned = tune_step(
        build, NativeEngine(model, settings.search, build.threads), model.starting_weights(), inputs
    )

    with new_system_folder(build.folder) as partial:
        store_vocabularies(partial, vocabularies)
        for name, step in (steps | {LEXICON: phrases}).items():
            shutil.copytree(step.folder / name, partial / name)
        seal_system(partial, build, "smt", components, tuned.weights)
    return Trained(len(model.table.pairs.targets), tuned.history)
