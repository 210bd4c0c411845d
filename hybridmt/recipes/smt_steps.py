"""What a phrase-based build does alike under either engine: tuning, and sealing the system folder."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hybridmt.core.arrays import save_array
from hybridmt.core.manifest import SEEN, TUNED_ON, Component, DataRecord, Manifest
from hybridmt.core.protocols import Engine, Weights
from hybridmt.corpora.fingerprints import fingerprints
from hybridmt.recipes.prepare import PreparedData
from hybridmt.recipes.smt_settings import BuildSettings
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.steps import StepCache, digest_json
from hybridmt.smt.model import UNKNOWN_WORDS, WORD_PENALTY
from hybridmt.systems.phrase_based import TEXT
from hybridmt.text.ragged import Ragged
from hybridmt.tuning.tuner import Tuned, tune

_TUNED = "tuned.json"


class Build(NamedTuple):
    """What an engine is given to make a system of."""

    cache: StepCache
    data: PreparedData
    links: Ragged
    adapted_to: Sequence[DataRecord]
    settings: BuildSettings
    folder: Path
    threads: int


class Trained(NamedTuple):
    phrase_pairs: int
    tuning_history: list[float]  # each iteration's dev score


def tune_step(build: Build, engine: Engine, start: Weights, models: Mapping[str, Any]) -> Tuned:
    """The engine's weights. `models` identifies what it decodes with, as the inputs of a step do."""
    settings = build.settings
    sources, references = build.data.tuning_set()

    def work(folder: Path) -> None:
        tuned = tune(
            engine,
            sources,
            references,
            start,
            length_feature=WORD_PENALTY,
            fixed=[UNKNOWN_WORDS],
            method=settings.tuning_method,
            iterations=settings.tune_iterations,
            seed=settings.seed,
            threads=build.threads,
        )
        (folder / _TUNED).write_text(json.dumps(tuned), encoding="utf-8")

    inputs = {
        **models,
        "dev": digest_json([sources, references]),
        "search": settings.search.model_dump(exclude={"mbr_size"}),
        "method": settings.tuning_method,
        "iterations": settings.tune_iterations,
        "seed": settings.seed,
    }
    if settings.tune_iterations and not sources:
        raise UserError("Every dev line is too long to tune on. Give --dev one sentence a line.")
    step = build.cache.run("tune", 4, inputs, work)
    return Tuned(*json.loads((step.folder / _TUNED).read_text(encoding="utf-8")))


def seal_system(
    partial: Path, build: Build, kind: str, components: Mapping[str, Component], weights: Weights
) -> None:
    """Add the truecasers, the record of the data and the manifest to a folder that holds the `components`."""
    data = build.data
    data.wrapper.save(partial / TEXT)
    save_array(partial / SEEN, data.seen)
    save_array(partial / TUNED_ON, np.unique(fingerprints(data.dev_source)))
    Manifest(
        kind=kind,
        source=data.wrapper.pair.source,
        target=data.wrapper.pair.target,
        text=data.wrapper.settings,
        components={TEXT: Component(kind="truecasers"), **components},
        weights={name: list(values) for name, values in weights.items()},
        search=build.settings.search.model_dump(),
        data=[*data.records, *build.adapted_to],
        adapted=bool(build.adapted_to),
        stage_seconds={step.name: round(step.seconds, 2) for step in build.cache.history},
    ).write(partial)
