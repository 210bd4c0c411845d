"""Extracting and scoring phrases as a cached step."""

from pathlib import Path

from hybridmt.core.arrays import digest_arrays
from hybridmt.recipes.prepare import PreparedData
from hybridmt.runtime.steps import Step, StepCache
from hybridmt.smt.phrases.settings import TableSettings
from hybridmt.smt.phrases.training import train_phrase_table
from hybridmt.systems.smt import LEXICON, PHRASES
from hybridmt.text.ragged import Ragged


def phrases_step(
    cache: StepCache, data: PreparedData, links: Ragged, settings: TableSettings, threads: int
) -> Step:
    """Leaves the subfolders PHRASES and LEXICON."""

    def work(folder: Path) -> None:
        folders = folder / PHRASES, folder / LEXICON
        train_phrase_table(data.source, data.target, links, *folders, settings, threads)

    inputs = {"data": digest_arrays(data.source, data.target, links), **settings._asdict()}
    return cache.run("phrases", 2, inputs, work)
