"""`nmt train`: from raw parallel text to a neural system."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hybridmt.core.manifest import DataRecord, read_manifest
from hybridmt.corpora.corpus import digest_text_files
from hybridmt.corpora.lines import read_lines
from hybridmt.evaluation.metrics import corpus_scores
from hybridmt.nmt.checkpoints import Record
from hybridmt.recipes.adapting import Corpora, SelectSettings, select_corpora
from hybridmt.recipes.nmt_data import Part, read_corpora
from hybridmt.recipes.nmt_settings import TrainSettings
from hybridmt.recipes.nmt_steps import CURVES, Workshop, training_record
from hybridmt.recipes.nmt_systems import open_neural, show_origin, system_digest
from hybridmt.recipes.scoring import SetScores, read_test_sets, score_system
from hybridmt.runtime.files import PathName, path_list
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import log, progress
from hybridmt.runtime.steps import StepCache, digest_json
from hybridmt.systems.nmt import NmtSystem
from hybridmt.systems.saving import check_output_folder, new_system_folder
from hybridmt.text.languages import Pair
from hybridmt.text.normalizing import normalize

_BACKWARD_SHARE = 1 / 3  # of --minutes, for the model that back-translates


@dataclass(frozen=True)
class NeuralReport:
    folder: Path
    pair: Pair
    pairs_read: int
    dropped: dict[str, int]
    training: Record
    results: list[SetScores]
    pictures: dict[str, Path]
    pool_pairs: int | None = None  # how many the pairs read were selected from


def train_nmt(
    pair: str,
    train: PathName | Sequence[PathName],
    dev: PathName | Sequence[PathName] = (),
    test: PathName | Sequence[PathName] = (),
    mono: PathName | Sequence[PathName] = (),
    *,
    start: PathName | None = None,
    selection: SelectSettings | None = None,
    adapt_to: PathName | Sequence[PathName] = (),
    out: PathName | None = None,
    settings: TrainSettings | None = None,
    score: bool = True,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> NeuralReport:
    """Train a system in `out` (default: systems/nmt-PAIR), and `score` it on the dev and test corpora.

    `start` is a neural or imported system to fine-tune. `mono` is target-language text to back-translate.
    `selection` cuts the pairs down to what `adapt_to`, or else the source of `test`, needs. Calling again
    after an interruption resumes training.
    """
    languages, threads, cache = Pair.parse(pair), thread_count(threads), StepCache()
    folder = Path(out or f"systems/nmt-{languages}").expanduser()
    check_output_folder(folder)
    settings = settings or TrainSettings()
    settings.check(["width", "layers", "vocabulary_size"] if start else [], "--from")
    train, dev, test, mono = path_list(train), path_list(dev), path_list(test), path_list(mono)
    parent = open_neural(start, [languages], threads, settings.device) if start else None
    if parent:
        show_origin(parent)
    test_sets = read_test_sets(test, languages, encoding)
    corpora = select_corpora(
        cache,
        languages,
        Corpora(train, dev, mono),
        test,
        path_list(adapt_to),
        selection or SelectSettings(),
        seed=settings.seed,
        encoding=encoding,
        threads=threads,
    )
    reading = read_corpora(cache, languages, corpora.train, corpora.dev, test, encoding, threads)
    workshop = Workshop(cache, languages, reading.dev, settings, threads)
    parts = [reading.train]
    if mono:
        references = [reading.dev.target, *(lines for each in test_sets for lines in each.references)]
        text = _read_mono([Path(path).expanduser() for path in corpora.mono], references, encoding)
        backward = workshop
        if minutes := workshop.settings.minutes:
            backward = workshop.with_settings(minutes=minutes * _BACKWARD_SHARE)
            workshop = workshop.with_settings(minutes=minutes * (1 - _BACKWARD_SHARE))
        parts = [
            replace(reading.train, repeats=upsampling(reading.train, text)),
            back_translate(backward, reading.train, text),
        ]
    system = workshop.train("the model", parts, start=parent)
    publish(system, folder, adapted_to=corpora.adapted_to)
    results = (
        score_system(system, reading.dev.records, reading.dev.source, reading.dev.target, test_sets)
        if score
        else []
    )
    if results and parent and parent.shape.imported:
        _compare_with_parent(cache, parent, reading.dev, results[0].scores["bleu"].value)
    return NeuralReport(
        folder,
        languages,
        reading.pairs_read,
        reading.dropped,
        training_record(system),
        results,
        {"Learning curves": folder / CURVES},
        corpora.pool_pairs,
    )


def _compare_with_parent(cache: StepCache, parent: NmtSystem, dev: Part, bleu: float) -> None:
    """A model that has seen far more than the user's data can lose by fine-tuning."""
    outputs = translated(cache, parent, dev.source)
    before = corpus_scores(outputs, [dev.target], parent.manifest.target, ["bleu"])["bleu"].value
    if bleu > before:
        log.info("Fine-tuning raised dev BLEU from %.2f to %.2f.", before, bleu)
    else:
        log.warning(
            "Fine-tuning took dev BLEU from %.2f to %.2f. Keep %s, or try a lower --learning-rate.",
            before,
            bleu,
            parent.folder,
        )


def _read_mono(paths: Sequence[Path], references: Sequence[Sequence[str]], encoding: str) -> Part:
    """The distinct lines that are not references, as the targets of pairs that have no sources yet."""
    texts = [list(map(normalize, read_lines(path, encoding))) for path in paths]
    unwanted = {"", *(normalize(line) for lines in references for line in lines)}
    lines = list(dict.fromkeys(line for text in texts for line in text if line not in unwanted))
    records = [
        DataRecord(role="mono", name=path.name, digest=digest_text_files([path], encoding), lines=len(text))
        for path, text in zip(paths, texts, strict=True)
    ]
    return Part([], lines, records)


def upsampling(clean: Part, other: Part) -> int:
    """How often the clean pairs must be repeated to make up about a third of the data."""
    return max(round(len(other.target) / (2 * len(clean.target))), 1)


def translated(cache: StepCache, system: NmtSystem, lines: list[str]) -> list[str]:
    """The system's translations, as a cached step."""

    def work(folder: Path) -> None:
        with progress(f"Translating {len(lines):,} lines"):
            (folder / "lines").write_bytes("".join(line + "\n" for line in system.translate(lines)).encode())

    step = cache.run("translate", 1, {"system": system_digest(system), "lines": digest_json(lines)}, work)
    return list(read_lines(step.folder / "lines"))


def backward_system(workshop: Workshop, clean: Part) -> NmtSystem:
    return workshop.reversed().train("the backward model", [clean.reversed()])


def back_translate(workshop: Workshop, clean: Part, text: Part) -> Part:
    """The targets of `text`, with sources from a model that is trained on `clean` in the other direction."""
    sources = translated(workshop.cache, backward_system(workshop, clean), text.target)
    return replace(text, source=sources, is_back_translated=True)


def publish(
    system: NmtSystem, folder: Path, extras: Sequence[Path] = (), adapted_to: Sequence[DataRecord] = ()
) -> None:
    """Copy a system out of the cache, with further files beside its own."""
    with new_system_folder(folder) as partial:
        shutil.copytree(system.folder, partial, dirs_exist_ok=True)
        for path in extras:
            shutil.copy(path, partial)
        manifest = read_manifest(partial)
        manifest.data += adapted_to
        manifest.adapted |= bool(adapted_to)
        manifest.write(partial)
