"""The Moses engine's half of `smt build`: from aligned text to a system folder."""

from contextlib import closing

from hybridmt.moses import giza, kenlm, nplm, phrases
from hybridmt.moses.decoder import decoder_features
from hybridmt.moses.engine import MosesEngine
from hybridmt.moses.model import BILINGUAL_NPLM, TARGET_NPLM, MosesModel, ngram_feature, standard_features
from hybridmt.moses.runner import Runner
from hybridmt.moses.storage import save_model
from hybridmt.recipes.moses_steps import MosesSteps
from hybridmt.recipes.smt_settings import BuildSettings
from hybridmt.recipes.smt_steps import Build, Trained, seal_system, tune_step
from hybridmt.runtime.errors import UserError
from hybridmt.smt.model import starting_weights
from hybridmt.systems.moses import KIND
from hybridmt.systems.saving import new_system_folder


def check_installation(runner: Runner, settings: BuildSettings) -> None:
    """Refuse, before any work, a Moses that lacks something which this build needs."""
    programs = list(giza.PROGRAMS) if settings.uses_mgiza else []
    if settings.engine != "moses":
        return runner.require(programs)
    programs += ["moses", *phrases.PROGRAMS, *(kenlm.PROGRAMS if settings.ngram_lm else ())]
    runner.require([*programs, nplm.PROGRAM] if settings.neural_lm else programs)
    features = decoder_features(runner)
    if settings.neural_lm and not {TARGET_NPLM, BILINGUAL_NPLM} <= features:
        raise UserError(
            f"{runner.where} has a decoder without nplm ({TARGET_NPLM}, {BILINGUAL_NPLM}). "
            "Use a Moses that was compiled with --with-nplm, or the native engine."
        )


def train_moses(build: Build, steps: MosesSteps) -> Trained:
    """Make the tables and the language models with Moses' programs, tune, and write the system."""
    settings, epochs = build.settings, build.settings.neural_lm_epochs or nplm.EPOCHS
    tables, phrase_pairs = steps.tables(build.links, settings.max_phrase_length)
    made, language_models = [tables], []
    if settings.ngram_lm:
        made.append(step := steps.ngram_model(settings.lm_order))
        language_models.append(ngram_feature("lm", step.folder / kenlm.MODEL, settings.lm_order))
    if "target" in settings.neural_lm:
        made.append(step := steps.target_model(epochs))
        language_models.append(nplm.target_feature("target_lm", step.folder))
    if "bilingual" in settings.neural_lm:
        made.append(step := steps.bilingual_model(build.links, epochs))
        language_models.append(nplm.bilingual_feature("bilingual_lm", step.folder))
    files = tables.folder / phrases.PHRASE_TABLE, tables.folder / phrases.REORDERING_TABLE
    model = MosesModel([*standard_features(*files), *language_models])

    # Moses picks each phrase's best translations as it loads, so every iteration loads the tables again.
    for_dev = steps.filtered(model, tables, build.data.tuning_set()[0])
    start = starting_weights([feature.name for feature in language_models])
    with closing(MosesEngine(steps.runner, for_dev, settings.search, build.threads)) as engine:
        tuned = tune_step(build, engine, start, {"models": [step.key for step in made]})
    with new_system_folder(build.folder) as partial:
        seal_system(partial, build, KIND, save_model(model, partial), tuned.weights)
    return Trained(phrase_pairs, tuned.history)
