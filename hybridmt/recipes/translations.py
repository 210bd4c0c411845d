"""A system's translation of a test set: made once, timed, and checked for having seen the answers.

A translation memory's best matches are a translation too.
"""

import functools
import hashlib
import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

import hybridmt
from hybridmt.core.arrays import load_array
from hybridmt.core.manifest import MANIFEST, SEEN, TUNED_ON, Manifest
from hybridmt.corpora.corpus import Corpus, open_corpus
from hybridmt.corpora.fingerprints import fingerprints
from hybridmt.corpora.memory import Memory
from hybridmt.corpora.ngrams import MISSING, find_sorted
from hybridmt.evaluation.inputs import Cost, EvaluationSet, Output
from hybridmt.evaluation.keyphrases.words import WORD
from hybridmt.recipes.entrants import distinct_names
from hybridmt.runtime.clock import work_clock
from hybridmt.runtime.digests import remembered_digest
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import digest_file
from hybridmt.runtime.progress import log, progress
from hybridmt.runtime.steps import Step, StepCache, rehearsing
from hybridmt.text.languages import Pair

_RESULT = "translation.json"
_WARM_UP_LINES = 4
# A few short sentences, such as "Thank you.", are in any large corpus by chance.
_HARMLESS_OVERLAP = 0.01


@functools.cache
def code_digest() -> str:
    """Changes with any upgrade or edit of hybridmt, whether or not its version number does."""
    sources = sorted(Path(hybridmt.__file__).parent.rglob("*.py"))
    return hashlib.sha256(" ".join([version("hybridmt"), *map(digest_file, sources)]).encode()).hexdigest()


def _translate(system_folder: Path, source: Sequence[str], threads: int, folder: Path) -> None:
    system = hybridmt.load(system_folder, threads=threads)
    # Untimed, so that what the system loads at first use does not count as translating.
    system.translate([line for line in source if line.strip()][:_WARM_UP_LINES])
    start = work_clock.now()
    lines = system.translate(source)
    result = {"lines": lines, "seconds": work_clock.now() - start, "threads": threads}
    (folder / _RESULT).write_text(json.dumps(result), encoding="utf-8")


def _exposure(folder: Path, manifest: Manifest, corpus: Corpus, test: EvaluationSet) -> list[str]:
    """The ways in which the system met this test set before, each as the end of a sentence about it."""
    found = []
    sentences = fingerprints(line for line in test.source if line.strip())
    for file, verb in ((SEEN, "trained"), (TUNED_ON, "tuned")):
        met = np.zeros(len(sentences), dtype=bool)
        for name in manifest.files:  # an imported system has no such file, and a combined one its parents'
            if name.rpartition("/")[2] == file:
                met |= find_sorted(load_array(folder / name), sentences) != MISSING
        if met.sum() > _HARMLESS_OVERLAP * len(sentences):
            found.append(
                f"was {verb} on {met.sum():,} of the {len(sentences):,} source sentences of {test.name}, "
                "so its scores there are too high."
            )
    if manifest.adapted:
        targets = [record for record in manifest.data if record.role == "adapt"]
        if corpus.digest() in {record.digest for record in targets}:
            found.append(f"was adapted to {test.name}, so expect less of it on other text.")
        elif not targets or any(record.lines == len(test.source) for record in targets):
            found.append(f"was adapted to a test set that may be {test.name}.")
    return found


def system_digests(folder: Path, manifest: Manifest) -> dict[str, str]:
    """By file. Manifests hold the weights, the glossary and the checksums, which reading them has checked."""
    manifests = [path.relative_to(folder).as_posix() for path in folder.rglob(MANIFEST)]
    others = [file for file in manifest.files if file not in manifest.checksums]
    return {file: remembered_digest(folder / file) for file in sorted({*manifests, *others})}


def translation_step(name: str, folder: Path, manifest: Manifest, test: EvaluationSet, threads: int) -> Step:
    def work(step_folder: Path) -> None:
        log.info("Translating %s with %s.", test.name, name)
        _translate(folder, test.source, threads, step_folder)

    inputs = {
        "system": system_digests(folder, manifest),
        "code": code_digest(),
        "source": hashlib.sha256(json.dumps(list(test.source)).encode()).hexdigest(),
    }
    return StepCache().run("translate", 1, inputs, work)


def is_translated(folder: Path, manifest: Manifest, test: EvaluationSet) -> bool:
    with rehearsing() as found:
        translation_step("", folder, manifest, test, 1)
    return found.next_step is None


def system_output(
    name: str, folder: Path, manifest: Manifest, corpus: Corpus, test: EvaluationSet, threads: int
) -> Output:
    step = translation_step(name, folder, manifest, test, threads)
    result = json.loads((step.folder / _RESULT).read_text(encoding="utf-8"))
    cost = Cost(
        build_seconds=sum(manifest.stage_seconds.values()),
        size_bytes=sum(manifest.files.values()),
        words_per_second=sum(len(WORD.findall(line)) for line in test.source) / result["seconds"],
        threads=result["threads"],
    )
    warnings = [f"{name} {ending}" for ending in _exposure(folder, manifest, corpus, test)]
    return Output(name, result["lines"], cost, warnings)


def read_memory(specs: Sequence[str], pair: Pair, encoding: str) -> Memory:
    corpora = [open_corpus(spec, pair, encoding) for spec in specs]
    with progress("Indexing the memory"):
        memory = Memory(entry for corpus in corpora for entry in zip(*corpus.read(), strict=True))
    if not memory:
        raise UserError(f"The memory {specs[0]} has no translated pairs. Check --tm.")
    return memory


def memory_output(memory: Memory, test: EvaluationSet, other_names: Sequence[str]) -> Output:
    """Each sentence's best match. Its percentage is noted in `test`."""
    matches = []
    with progress(f"Matching {test.name}", len(test.source)) as advance:
        for sentence in test.source:
            matches.append(memory.match(sentence))
            advance(1)
    test.match_percents = [match.percent for match in matches]
    names = [*other_names, "memory"]
    output = Output(distinct_names(names, ["."] * len(names))[-1], [match.translation for match in matches])
    if set(test.match_percents) == {100}:
        output.warnings.append(
            f"The memory holds every sentence of {test.name}. If they were split off it, give --tm the rest."
        )
        log.warning("%s", output.warnings[0])
    return output
