"""The cached steps of a phrase-based build, after the text is prepared and aligned."""

import json
from pathlib import Path

from hybridmt.core.arrays import digest_arrays, save_struct
from hybridmt.lm.automaton import compile_model
from hybridmt.lm.kneser_ney import estimate
from hybridmt.recipes.prepare import PreparedData
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.steps import Step, StepCache, digest_json
from hybridmt.smt.engine import NativeEngine
from hybridmt.smt.model import UNKNOWN_WORDS, WORD_PENALTY
from hybridmt.smt.phrases.training import train_phrase_table
from hybridmt.systems.smt import LEXICON, PHRASES
from hybridmt.text.ragged import Ragged
from hybridmt.tuning.tuner import Tuned, tune

LM = "lm"
_TUNED = "tuned.json"


def lm_step(cache: StepCache, text: Ragged, order: int) -> Step:
    """Leaves the model in the subfolder LM."""

    def work(folder: Path) -> None:
        save_struct(folder / LM, compile_model(estimate(text, order)))

    return cache.run("lm", 1, {"text": digest_arrays(text), "order": order}, work)


def phrases_step(cache: StepCache, data: PreparedData, links: Ragged, max_length: int, threads: int) -> Step:
    """Leaves the subfolders PHRASES and LEXICON."""

    def work(folder: Path) -> None:
        table, lexicon = train_phrase_table(data.source, data.target, links, max_length, threads)
        save_struct(folder / PHRASES, table)
        save_struct(folder / LEXICON, lexicon)

    inputs = {"data": digest_arrays(data.source, data.target, links), "max_length": max_length}
    return cache.run("phrases", 1, inputs, work)


def tune_step(
    cache: StepCache, data: PreparedData, engine: NativeEngine, models: list[Step], iterations: int, seed: int
) -> Tuned:
    """The weights for an engine whose tables and language models those steps made."""
    sources, references = [], []
    for line, reference in zip(data.wrapper.prepare(data.dev_source), data.dev_reference, strict=True):
        if len(line.segments) == 1:  # a longer line is translated in parts, which have no references
            sources.append(line.segments[0])
            references.append(data.wrapper.target_tokens(reference))
    start = engine.model.starting_weights()

    def work(folder: Path) -> None:
        tuned = tune(
            engine,
            sources,
            references,
            start,
            length_feature=WORD_PENALTY,
            fixed=[UNKNOWN_WORDS],
            iterations=iterations,
            seed=seed,
            threads=engine.threads,
        )
        (folder / _TUNED).write_text(json.dumps(tuned), encoding="utf-8")

    inputs = {
        "models": [step.key for step in models],
        "words": digest_arrays(data.source_vocabulary.to_array(), data.target_vocabulary.to_array()),
        "dev": digest_json([sources, references]),
        "search": engine.settings.model_dump(exclude={"mbr_size"}),
        "iterations": iterations,
        "seed": seed,
    }
    if iterations and not sources:
        raise UserError("Every dev line is too long to tune on. Give --dev one sentence a line.")
    return Tuned(
        *json.loads((cache.run("tune", 1, inputs, work).folder / _TUNED).read_text(encoding="utf-8"))
    )
