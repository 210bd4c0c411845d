"""Scoring systems, and files of translations, on test sets."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path

from hybridmt.corpora.corpus import open_corpus
from hybridmt.corpora.lines import require_equal_lengths
from hybridmt.corpora.outputs import read_output
from hybridmt.evaluation.catalogue import DETAILED, choose_metrics
from hybridmt.evaluation.faults import output_faults
from hybridmt.evaluation.inputs import EvaluationSet, Output
from hybridmt.evaluation.results import Evaluation
from hybridmt.recipes.entrants import Entrant, distinct_names, find_entrants
from hybridmt.recipes.evaluation_sets import choose_glossary, choose_pair, read_evaluation_set
from hybridmt.recipes.translations import memory_output, read_memory, system_output
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import path_list
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import log

Specs = Sequence[str | PathLike[str]]
Systems = Sequence[str | PathLike[str] | Entrant]


def file_output(name: str, path: Path, test: EvaluationSet, encoding: str) -> Output:
    lines = read_output(path, test.source, encoding)
    require_equal_lengths(path, len(lines), f"the reference of {test.name}", len(test.source))
    return Output(name, lines)


def collect_outputs(
    systems: Systems,
    tests: Specs,
    pair: str | None,
    references: Sequence[Path],
    keyphrases: Path | None,
    encoding: str,
    threads: int,
    glossary: Path | None = None,
    memories: Specs = (),
    test_names: Sequence[str] = (),
) -> list[tuple[EvaluationSet, list[Output]]]:
    """Each test set with every system's translation of it, and last the best matches in `memories`."""
    specs = [fspath(test) for test in tests]
    if not specs:
        raise UserError("There is no test set. Give one with --test.")
    if len(specs) > 1 and (references or keyphrases):
        raise UserError(
            "--reference and --keyphrases go with a single --test. Make each set a suite instead."
        )
    entrants = find_entrants(systems, len(specs))
    languages = choose_pair(pair, entrants, specs)
    corpora = [open_corpus(spec, languages, encoding) for spec in specs]
    names = distinct_names(
        test_names or [corpus.name for corpus in corpora], [spec.split(",")[0] for spec in specs]
    )
    test_sets = [
        read_evaluation_set(corpus, name, languages, references, keyphrases, encoding)
        for corpus, name in zip(corpora, names, strict=True)
    ]
    terms = choose_glossary(glossary, entrants, test_sets, encoding)
    # All files are read first, so that a wrong one is refused before anything is translated.
    from_files = {
        (number, entrant.name): file_output(entrant.name, entrant.paths[number], test, encoding)
        for number, test in enumerate(test_sets)
        for entrant in entrants
        if not entrant.manifest
    }
    memory = read_memory(path_list(memories), languages, encoding) if memories else None
    collected = []
    for number, (corpus, test) in enumerate(zip(corpora, test_sets, strict=True)):
        outputs = [
            system_output(entrant.name, entrant.paths[0], entrant.manifest, corpus, test, threads)
            if entrant.manifest
            else from_files[number, entrant.name]
            for entrant in entrants
        ]
        for output in outputs:
            output.warnings.extend(output_faults(output.name, output.lines, test))
            for warning in output.warnings:
                log.warning("%s", warning)
        test.glossary = terms
        if memory:
            outputs.append(memory_output(memory, test, [output.name for output in outputs]))
        collected.append((test, outputs))
    return collected


def evaluate(
    systems: Specs,
    tests: Specs,
    *,
    pair: str | None = None,
    metrics: Sequence[str] = DETAILED,
    references: Sequence[Path] = (),
    keyphrases: Path | None = None,
    glossary: Path | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> list[Evaluation]:
    """Score each system on each test set, and return an evaluation per test set.

    A system is a folder, or output files joined by commas, one for each test set; `NAME=` in front names it.
    A test set is any corpus or suite. `references` are files of further references. `keyphrases` has a phrase
    on each line; without it, the suite's are used, or else phrases are extracted from the reference.
    Term accuracy is measured on `glossary`, or else on the systems' stored ones. It changes no translation.
    """
    chosen, threads = choose_metrics(metrics), thread_count(threads)
    collected = collect_outputs(systems, tests, pair, references, keyphrases, encoding, threads, glossary)
    return [Evaluation(test, outputs, chosen, threads) for test, outputs in collected]
