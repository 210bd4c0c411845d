"""`nmt distill`: a teacher from clean data, then a student from clean and noisy data."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hybridmt.core.manifest import MANIFEST, read_manifest
from hybridmt.evaluation.results import Comparison
from hybridmt.nmt.curves import draw_lambda_sweep
from hybridmt.recipes.baselines import train_baselines
from hybridmt.recipes.compare import compare
from hybridmt.recipes.nmt_data import as_corpus, read_corpora
from hybridmt.recipes.nmt_settings import DistillSettings, TrainSettings
from hybridmt.recipes.nmt_steps import CURVES, Workshop, training_record
from hybridmt.recipes.nmt_systems import show_origin
from hybridmt.recipes.nmt_train import NeuralReport, publish
from hybridmt.recipes.noisy_sample import noisy_sample
from hybridmt.recipes.scoring import read_test_sets, score_system
from hybridmt.recipes.students import Classroom
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName, path_list
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import log
from hybridmt.runtime.steps import StepCache
from hybridmt.systems.nmt import NmtSystem
from hybridmt.systems.saving import check_output_folder
from hybridmt.text.languages import Pair

_SWEEP = "lambda-sweep.png"
_SAMPLE_MINUTES = 0.7


@dataclass(frozen=True)
class DistillReport:
    student: NeuralReport
    chosen_lambda: float
    comparisons: list[Comparison]  # the teacher first; on each test set, or else on the dev set
    other_systems: dict[str, Path]  # by name, the folders in the cache of all that was trained but not kept


def distill(
    pair: str = "de-en",
    clean: PathName | Sequence[PathName] = (),
    noisy: PathName | Sequence[PathName] = (),
    dev: PathName | Sequence[PathName] = (),
    test: PathName | Sequence[PathName] = (),
    *,
    teacher: PathName | None = None,
    baselines: bool = False,
    out: PathName | None = None,
    settings: TrainSettings | None = None,
    distillation: DistillSettings | None = None,
    score: bool = True,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> DistillReport:
    """Train a student for each lambda, and write the best on the dev set to `out` (systems/student-PAIR).

    `settings` hold for each model that is trained, except that the shape in them is the student's alone.
    An imported `teacher` teaches by the recipe `sequence`, with lambda 0. With no data, the bundled sample
    is used.
    """
    languages, threads, cache = Pair.parse(pair), thread_count(threads), StepCache()
    settings, distillation = settings or TrainSettings(), distillation or DistillSettings()
    folder = Path(out or f"systems/student-{languages}").expanduser()
    check_output_folder(folder)
    is_imported = teacher is not None and _is_imported(Path(teacher).expanduser())
    settings.check(["vocabulary_size"] if teacher and not is_imported else [], "--teacher")
    if is_imported:
        distillation = _by_translations_alone(distillation, baselines)
    clean, noisy, dev, test = path_list(clean), path_list(noisy), path_list(dev), path_list(test)
    if not (clean or noisy):
        clean, noisy = noisy_sample(cache, languages, encoding)
        dev, test = dev or ["sample:dev"], test or ["sample:test"]
        if not (settings.minutes or settings.steps):
            settings = settings.model_copy(update={"minutes": _SAMPLE_MINUTES})
    if not (clean and noisy):
        raise UserError(
            "Distillation needs both --clean and --noisy. For one corpus, use `hybridmt nmt train`."
        )

    test_sets = read_test_sets(test, languages, encoding)
    trusted = read_corpora(cache, languages, clean, dev, test, encoding, threads)
    dev = dev or [as_corpus(cache, languages, trusted.dev, "held-out", encoding)]  # from the clean data alone
    untrusted = read_corpora(cache, languages, noisy, dev, test, encoding, threads)
    workshop = Workshop(cache, languages, trusted.dev, settings, threads)
    if teacher:
        model = workshop.open(Path(teacher).expanduser())
        show_origin(model)
    else:
        budget = (
            {"minutes": distillation.teacher_minutes, "steps": None} if distillation.teacher_minutes else {}
        )
        model = workshop.with_settings(width=None, layers=None, **budget).train(
            "the teacher", [trusted.train]
        )
    classroom = Classroom(
        workshop, model, trusted.train, replace(untrusted.train, is_noisy=True), distillation
    )

    lambdas = distillation.student_lambdas(settings.preset)
    students = {share: classroom.student(distillation.recipe, share) for share in lambdas}
    dev_bleu = {share: training_record(student).bleu for share, student in students.items()}
    chosen = max(students, key=dev_bleu.__getitem__)
    pictures = {"Learning curves": folder / CURVES}
    with tempfile.TemporaryDirectory() as scratch:
        extras = []
        if len(students) > 1:
            extras, pictures["Dev BLEU by lambda"] = [Path(scratch, _SWEEP)], folder / _SWEEP
            draw_lambda_sweep(extras[0], dev_bleu)
        entrants = {"teacher": model} | (train_baselines(classroom) if baselines else {})
        entrants |= {
            f"student, {distillation.recipe}, lambda {share:g}": students[share] for share in students
        }
        if len(entrants) > 2:  # so that any two can be compared afterwards
            for name, system in entrants.items():
                log.info("%s is in %s", name, system.folder)
        comparisons = _compare(entrants, test or dev, encoding, threads)
        publish(students[chosen], folder, extras)

    student = workshop.open(folder)
    results = (
        score_system(student, trusted.dev.records, trusted.dev.source, trusted.dev.target, test_sets)
        if score
        else []
    )
    if comparisons[0].scores["bleu"][0] >= max(comparisons[0].scores["bleu"][-len(students) :]):
        other = "more data" if is_imported else "another --recipe"
        log.warning("No student beats the teacher here. Try more --minutes, or %s.", other)
    dropped = dict(Counter(trusted.dropped) + Counter(untrusted.dropped))
    read = trusted.pairs_read + untrusted.pairs_read
    report = NeuralReport(folder, languages, read, dropped, training_record(student), results, pictures)
    others = {name: system.folder for name, system in entrants.items() if system is not students[chosen]}
    if teacher:
        del others["teacher"]
    return DistillReport(report, chosen, comparisons, others)


def _is_imported(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and read_manifest(folder).kind == "pretrained"


def _by_translations_alone(wanted: DistillSettings, baselines: bool) -> DistillSettings:
    """An imported teacher's pieces are too many for a small student, so its distributions are of no use."""
    if baselines:
        raise UserError(
            "--baselines needs a teacher that hybridmt trained. Leave out one of the two options."
        )
    forced = {"recipe": "sequence", "lambdas": (0.0,)}
    if any(getattr(wanted, name) != forced[name] for name in wanted.model_fields_set & forced.keys()):
        log.warning("An imported teacher teaches by its translations alone: --recipe sequence --lambda 0.")
    return wanted.model_copy(update=forced)


def _compare(
    systems: dict[str, NmtSystem], tests: list[str], encoding: str, threads: int
) -> list[Comparison]:
    specs = [f"{name}={system.folder}" for name, system in systems.items()]
    return compare(specs, tests, metrics=["bleu", "chrf"], encoding=encoding, threads=threads)
