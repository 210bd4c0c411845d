"""`smt build`: from raw parallel text to a tuned, scored phrase-based system."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from hybridmt.core.manifest import read_manifest
from hybridmt.core.protocols import System
from hybridmt.moses.installation import choose_installation
from hybridmt.recipes.adapting import Corpora, select_corpora
from hybridmt.recipes.align import align_step
from hybridmt.recipes.back_off import back_off_step
from hybridmt.recipes.moses_build import check_installation, train_moses
from hybridmt.recipes.moses_steps import MosesSteps
from hybridmt.recipes.prepare import prepare_data
from hybridmt.recipes.scoring import SetScores, read_test_sets, score_system
from hybridmt.recipes.smt_native import train_native
from hybridmt.recipes.smt_settings import BuildSettings
from hybridmt.recipes.smt_steps import Build
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName, path_list
from hybridmt.runtime.memory import limited_memory
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import log
from hybridmt.runtime.shards import scheduled_by
from hybridmt.runtime.steps import Step, StepCache
from hybridmt.systems.loading import load_system
from hybridmt.systems.moses import MosesSystem
from hybridmt.systems.saving import check_output_folder
from hybridmt.text.languages import Pair


@dataclass(frozen=True)
class BuildReport:
    folder: Path
    pair: Pair
    pairs_read: int
    dropped: dict[str, int]  # how many pairs, by reason
    phrase_pairs: int
    steps: list[Step]
    tuning_history: list[float]
    results: list[SetScores]
    scoring_seconds: float
    seconds: float
    pool_pairs: int | None = None  # how many the pairs read were selected from


def build_smt(
    pair: str,
    train: PathName | Sequence[PathName] = (),
    dev: PathName | Sequence[PathName] = (),
    test: PathName | Sequence[PathName] = (),
    mono: PathName | Sequence[PathName] = (),
    *,
    adapt_to: PathName | Sequence[PathName] = (),
    out: PathName | None = None,
    settings: BuildSettings | None = None,
    moses: PathName | None = None,
    moses_image: str | None = None,
    score: bool = True,
    encoding: str = "utf-8",
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
) -> BuildReport:
    """Build a system in `out` (default: systems/smt-PAIR), and `score` it on the dev and test corpora.

    With no `train`, the bundled sample is used. With no `dev`, pairs are held out of the training data.
    `settings.selection` cuts the data down to what `adapt_to`, or else the source of `test`, needs.
    Moses' programs, where the settings need them, run from the folder `moses` or else in a container.
    `memory` bounds what training holds, and `scheduler` is a Dask address; neither changes the system.
    Finished steps are cached, so calling again resumes the build.
    """
    started = time.perf_counter()
    languages, threads, settings = Pair.parse(pair), thread_count(threads), settings or BuildSettings()
    folder = Path(out or f"systems/smt-{languages}").expanduser()
    check_output_folder(folder)
    installation, runner = choose_installation(moses, moses_image), None
    if settings.uses_moses:
        check_installation(runner := installation.runner(), settings)
    elif moses or moses_image:
        raise UserError("This build would not run Moses. Give --engine moses or --aligner mgiza too.")
    train, dev, test, mono = path_list(train), path_list(dev), path_list(test), path_list(mono)
    if not train:
        if set(languages) != {"de", "en"}:
            raise UserError(f"The bundled sample is German-English. Give --train a corpus for {languages}.")
        log.info("No --train was given, so this uses the bundled sample: model-written sentences on cooking.")
        train, dev, test = ["sample:train"], dev or ["sample:dev"], test or ["sample:test"]
    test_sets = read_test_sets(test, languages, encoding)

    with limited_memory(memory), scheduled_by(scheduler), ExitStack() as stack:
        cache = StepCache()
        corpora = select_corpora(
            cache,
            languages,
            Corpora(train, dev, mono),
            test,
            path_list(adapt_to),
            settings.selection,
            dev_size=settings.dev_size,
            seed=settings.seed,
            encoding=encoding,
            threads=threads,
        )
        data = prepare_data(
            cache,
            languages,
            train=corpora.train,
            dev=corpora.dev,
            test=test,
            mono=[Path(path).expanduser() for path in corpora.mono],
            dev_size=settings.dev_size,
            max_length=settings.max_length,
            split_hyphens=settings.split_hyphens,
            seed=settings.seed,
            encoding=encoding,
            threads=threads,
        )
        if settings.back_off:
            data = back_off_step(cache, data, settings.max_length)
        log.info("Training on %s sentence pairs.", f"{data.source.row_count:,}")
        steps = MosesSteps(cache, runner, data, threads) if runner else None
        if steps and settings.uses_mgiza:
            links = steps.links()
        else:
            vocabularies = data.source_vocabulary, data.target_vocabulary
            links = align_step(cache, data.source, data.target, *vocabularies, threads)
        build = Build(cache, data, links, corpora.adapted_to, settings, folder, threads)

        system: System
        if steps and settings.engine == "moses":
            phrase_pairs, history = train_moses(build, steps)
            installation.remember_for(folder)
            trained = time.perf_counter()
            system = stack.enter_context(closing(MosesSystem(folder, read_manifest(folder), threads, runner)))
        else:
            phrase_pairs, history = train_native(build)
            trained = time.perf_counter()
            system = load_system(folder, threads=threads)
        results = (
            score_system(system, data.records, data.dev_source, data.dev_reference, test_sets)
            if score
            else []
        )
    return BuildReport(
        folder=folder,
        pair=languages,
        pairs_read=data.pairs_read,
        dropped=data.dropped,
        phrase_pairs=phrase_pairs,
        steps=cache.history,
        tuning_history=history,
        results=results,
        scoring_seconds=time.perf_counter() - trained,
        seconds=time.perf_counter() - started,
        pool_pairs=corpora.pool_pairs,
    )
