"""`run`: a whole study from one file."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hybridmt.core.manifest import read_manifest
from hybridmt.evaluation.export import to_csv
from hybridmt.evaluation.inputs import EvaluationSet
from hybridmt.evaluation.report.page import StudyText, write_report
from hybridmt.evaluation.results import Comparison, Row
from hybridmt.recipes.compare import compare
from hybridmt.recipes.entrants import Entrant
from hybridmt.recipes.experiment_builds import Builder, holding_study_folder
from hybridmt.recipes.experiment_file import Study, read_study
from hybridmt.recipes.experiment_keys import KeyFault
from hybridmt.recipes.experiment_plan import Prospect, plan_study, read_tests
from hybridmt.recipes.experiment_published import SideBySide
from hybridmt.recipes.experiment_systems import Job, in_building_order
from hybridmt.recipes.translations import translation_step
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName, path_list, writing_text
from hybridmt.runtime.memory import limited_memory
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import log
from hybridmt.runtime.shards import scheduled_by


@dataclass
class StudyReport:
    study: Study
    plan: list[Prospect]  # as things stood before the run
    built: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by system
    comparisons: list[Comparison] = field(default_factory=list)  # one for each test set
    published: list[SideBySide] = field(default_factory=list)
    caveat: str = ""  # why the published figures cannot be compared with these, if they cannot

    def rows(self) -> list[Row]:
        """As `compare --json` prints them, with each system's `published` figures by metric."""
        figures: dict[tuple[str, str], Row] = {}
        for table in self.published:
            for name, _, value in table.rows:
                if value is not None:
                    figures.setdefault((name, table.measured_on), {})[table.metric.name] = value
        return [
            row
            | (
                {"published": own, "caveat": self.caveat}
                if (own := figures.get((row["name"], row["test"])))
                else {}
            )
            for comparison in self.comparisons
            for row in comparison.rows()
        ]


def run_experiment(
    file: PathName,
    *,
    variants: str | Sequence[str] = (),
    data: Mapping[str, PathName | Sequence[PathName]] | None = None,
    changes: str | Sequence[str] = (),
    out: PathName | None = None,
    dry_run: bool = False,
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
) -> StudyReport:
    """Build the systems of an experiment file that are not up to date, compare all, and write the report.

    `variants` are tables of the file, `changes` are lines such as `systems.smt.lm-order=5`, and `data` has
    corpora in place of those in [data], by key or by a test set's name. All is checked before any work, and
    a `dry_run` ends there with the plan. A system that fails later is in `failures`, and the others go on.
    """
    path, threads = Path(file).expanduser(), thread_count(threads)
    with limited_memory(memory):
        try:
            study = read_study(path, path_list(variants), data, path_list(changes), out)
            tests = read_tests(study)
            report = StudyReport(study, plan_study(study, tests, threads, in_detail=dry_run))
        except KeyFault as fault:
            raise UserError(f"{path}, {fault}") from fault
        if not dry_run:
            with scheduled_by(scheduler), holding_study_folder(study.out):
                _score(report, _make_all(report, tests, threads), tests, threads)
    return report


def _make_all(report: StudyReport, tests: Mapping[str, EvaluationSet], threads: int) -> list[Entrant]:
    """The systems that can be scored, in the file's order."""
    entrants: dict[str, list[Entrant]] = {}
    for job in in_building_order(report.study.jobs):
        if failed := [name for name in job.needs if name in report.failures]:
            report.failures[job.name] = f"It needs {failed[0]}."
            continue
        try:
            entrants[job.name] = _make(report, job, tests, threads)
        except Exception as error:  # hours of other systems' work may be yet to come
            is_explained = isinstance(error, UserError | OSError)
            report.failures[job.name] = str(error) if is_explained else repr(error)
            log.warning("%s failed: %s", job.name, error if is_explained else traceback.format_exc())
    return [entrant for name in report.study.jobs for entrant in entrants.get(name, ())]


def _make(report: StudyReport, job: Job, tests: Mapping[str, EvaluationSet], threads: int) -> list[Entrant]:
    if job.outputs:
        return [Entrant(job.name, [path for _, path in job.outputs.values()])] if job.is_scored else []
    folders = {job.name: job.folder}
    if job.command:
        builder = Builder(report.study, job, threads)
        if reason := builder.why_stale():
            log.info("Building %s: %s.", job.name, reason)
            builder.build()
            report.built.append(job.name)
        folders = builder.systems()
    entrants = [
        Entrant(name, [folder], read_manifest(folder)) for name, folder in folders.items() if job.is_scored
    ]
    for entrant in entrants:  # here, so that one which cannot translate costs no other its place in the table
        assert entrant.manifest
        for test in tests.values():
            translation_step(entrant.name, entrant.paths[0], entrant.manifest, test, threads)
    return entrants


def _score(
    report: StudyReport, entrants: list[Entrant], tests: Mapping[str, EvaluationSet], threads: int
) -> None:
    if not entrants:
        return
    study, wanted = report.study, report.study.report
    report.comparisons = compare(
        entrants,
        [spec for _, spec in study.tests.values()],
        test_names=[test.name for test in tests.values()],
        pair=str(study.pair),
        metrics=wanted.metrics,
        glossary=wanted.glossary,
        memories=wanted.memories,
        resampling=wanted.resampling,
        every_pair=True,
        encoding=study.encoding,
        threads=threads,
    )
    report.published = study.published.beside(dict(zip(tests, report.comparisons, strict=True)))
    manifests = [entrant.manifest for entrant in entrants if entrant.manifest]
    pairs = (sum({r.digest: r.lines for r in each.data if r.role == "train"}.values()) for each in manifests)
    report.caveat = study.published.caveat(
        max(pairs, default=0), other_data=study.other_data, other_settings=study.other_settings
    )
    page = StudyText(
        title=study.title,
        warnings=[f"{name} failed, and is missing from this report." for name in report.failures],
        source=study.published.source,
        caveat=report.caveat,
        tables=[[table.headers, *table.cells] for table in report.published],
        notes=study.notes,
    )
    write_report(report.comparisons, wanted.html, page)
    with writing_text(wanted.csv) as file:
        file.write(to_csv(report.rows()))
