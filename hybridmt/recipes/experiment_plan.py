"""What a run of a study would do. Finding that out checks every file, and does no work."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from hybridmt.core.manifest import read_manifest
from hybridmt.corpora.corpus import corpus_files, open_corpus
from hybridmt.evaluation.inputs import EvaluationSet
from hybridmt.recipes.entrants import distinct_names
from hybridmt.recipes.evaluate import file_output
from hybridmt.recipes.evaluation_sets import read_evaluation_set
from hybridmt.recipes.experiment_builds import Builder, check_study_folder
from hybridmt.recipes.experiment_file import Study
from hybridmt.recipes.experiment_keys import KeyFault, blaming
from hybridmt.recipes.experiment_systems import Job, in_building_order
from hybridmt.recipes.translations import is_translated
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import check_outputs, path_list
from hybridmt.runtime.progress import log
from hybridmt.runtime.steps import Rehearsal, rehearsing
from hybridmt.systems.glossaries import read_glossary
from hybridmt.systems.saving import check_output_folder


@dataclass
class Prospect:
    """One system's part in a run. A `waiting` one is built again only if what it needs comes out changed."""

    name: str
    state: Literal["given", "up to date", "to build", "waiting"]
    reason: str = ""
    steps: Rehearsal | None = None  # known in a dry run, of a system that needs none that is to be built
    to_translate: list[str] = field(default_factory=list)  # test sets, for a system that is there

    @property
    def is_pending(self) -> bool:
        return self.state in ("to build", "waiting")


@contextmanager
def _unlogged() -> Iterator[None]:
    """The run itself will say it all."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def read_tests(study: Study) -> dict[str, EvaluationSet]:
    """By their names in the file. One that was replaced is shown by its corpus's name, not by the old one."""
    tests = {}
    for name, (key, spec) in study.tests.items():
        with blaming(key, study.missing_data), _unlogged():
            corpus = open_corpus(spec, study.pair, study.encoding)
            shown = name if name in study.titled_tests else corpus.name
            tests[name] = read_evaluation_set(corpus, shown, study.pair, (), None, study.encoding)
    places = [spec.split(",")[0] for _, spec in study.tests.values()]
    for test, shown in zip(
        tests.values(), distinct_names([t.name for t in tests.values()], places), strict=True
    ):
        test.name = shown
    return tests


def _check_report(study: Study) -> None:
    report = study.report
    with blaming(("out",)):
        check_study_folder(study.out)
    with blaming(("report", "glossary")):
        if report.glossary:
            read_glossary(report.glossary, study.pair, study.encoding)
    with blaming(("report", "tm")):
        for spec in report.memories:
            next(open_corpus(spec, study.pair, study.encoding).pairs(), None)
    with blaming(("report",)):
        check_outputs([report.html, report.csv], _files_read(study))


def _files_read(study: Study) -> Iterator[Path]:
    specs = [(spec, study.pair) for spec in (*study.report.memories, *(s for _, s in study.tests.values()))]
    specs.append((str(study.report.glossary or ""), study.pair))
    for job in study.jobs.values():
        yield from (path for _, path in job.outputs.values())
        for name, value in job.values.items():
            if job.command and job.command.options[name].role != "setting":
                specs += [(spec, job.pair) for spec in path_list(value)]
    for spec, pair in specs:
        yield Path(spec)
        with suppress(UserError):  # it is no corpus, or its own key will get the blame
            yield from corpus_files([open_corpus(spec, pair, study.encoding)])


class _Planner:
    def __init__(
        self, study: Study, tests: Mapping[str, EvaluationSet], threads: int, in_detail: bool
    ) -> None:
        self.study, self.tests, self.threads, self.in_detail = study, tests, threads, in_detail
        self.prospects: dict[str, Prospect] = {}
        self._counted: set[tuple] = set()

    def add(self, job: Job) -> None:
        with blaming(job.key):
            made = job.command and self._made(Builder(self.study, job, self.threads))
            self.prospects[job.name] = made or self._given(job)

    def _untranslated(self, job: Job, folders: list[Path]) -> list[str]:
        return [
            test.name
            for test in (self.tests.values() if job.is_scored and self.in_detail else ())
            if not all(is_translated(folder, read_manifest(folder), test) for folder in folders)
        ]

    def _given(self, job: Job) -> Prospect:
        for name, (key, path) in job.outputs.items():
            with blaming(key):
                file_output(job.name, path, self.tests[name], self.study.encoding)
        if job.outputs:
            return Prospect(job.name, "given")
        manifest, pair = read_manifest(job.folder), self.study.pair
        if (own := (manifest.source, manifest.target)) not in (pair, pair[::-1]) or (
            own != pair and job.is_scored
        ):
            remedy = "Add score = false, if it only helps another" if own == pair[::-1] else "Name another"
            raise KeyFault((*job.key, "folder"), f"It translates {'-'.join(own)}, not {pair}. {remedy}.")
        return Prospect(job.name, "given", to_translate=self._untranslated(job, [job.folder]))

    def _made(self, builder: Builder) -> Prospect:
        job = builder.job
        awaited = [name for name in dict.fromkeys(job.needs) if self.prospects[name].is_pending]
        if awaited:
            builder.inputs(with_systems=False)
            prospect = Prospect(
                job.name, "waiting" if builder.was_built else "to build", f"after {', '.join(awaited)}"
            )
        elif reason := builder.why_stale():
            prospect = Prospect(job.name, "to build", reason)
        else:
            folders = list(builder.systems().values())
            return Prospect(job.name, "up to date", to_translate=self._untranslated(job, folders))
        check_output_folder(job.folder)
        self._count_lines(builder)
        if builder.command.can_rehearse:
            steps = self._rehearse(builder, awaited)
            prospect.steps = steps if self.in_detail and not awaited else None
        return prospect

    def _count_lines(self, builder: Builder) -> None:
        """Sides of unequal length would otherwise show only when this system's turn comes."""
        for name, (key, specs) in builder.job.options.items():
            for spec in specs if builder.command.options[name].role == "corpus" else ():
                if (reading := (spec, builder.job.pair, builder.encoding)) not in self._counted:
                    self._counted.add(reading)
                    with blaming(key):
                        next(open_corpus(*reading).pairs(), None)

    def _rehearse(self, builder: Builder, awaited: list[str]) -> Rehearsal:
        """Have the recipe make its own checks. Its complaint of a system that is yet to come is none."""
        with rehearsing(first_step_only=bool(awaited) or not self.in_detail) as steps:
            try:
                builder.call_recipe()
            except UserError as error:
                if not any(str(self.study.jobs[name].folder) in str(error) for name in awaited):
                    raise
        return steps


def plan_study(
    study: Study, tests: Mapping[str, EvaluationSet], threads: int, *, in_detail: bool
) -> list[Prospect]:
    """In the order of building. `in_detail` also looks for each system's steps and translations."""
    planner = _Planner(study, tests, threads, in_detail)
    with _unlogged():
        _check_report(study)
        for job in in_building_order(study.jobs):
            planner.add(job)
    return list(planner.prospects.values())
