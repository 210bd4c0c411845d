"""`combine`: from several systems to one that chooses among their translations and splices them."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from hybridmt.core.arrays import load_array, save_array
from hybridmt.core.manifest import MANIFEST, MEMBER, SEEN, TUNED_ON, Component, DataRecord, Manifest
from hybridmt.corpora.corpus import open_corpus
from hybridmt.corpora.fingerprints import fingerprints
from hybridmt.corpora.holdout import sample_rows
from hybridmt.corpora.symptoms import symptoms
from hybridmt.recipes.combine_tuning import Outcome, tune_combination
from hybridmt.recipes.entrants import distinct_names
from hybridmt.recipes.nmt_systems import show_origin
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName, digest_file, path_list
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import log
from hybridmt.runtime.steps import StepCache, digest_json
from hybridmt.systems.base import BaseSystem
from hybridmt.systems.combined import KIND, MemberSettings
from hybridmt.systems.combined_judges import judges_of
from hybridmt.systems.combined_pool import Member
from hybridmt.systems.loading import load_system
from hybridmt.systems.nmt import NmtSystem
from hybridmt.systems.saving import check_output_folder, new_system_folder
from hybridmt.text.glossary import Glossary
from hybridmt.text.languages import Pair
from hybridmt.text.normalizing import normalize

_MOST_DEV_PAIRS = 5000
# A system that offers thousands of translations reads them off a graph; for the others each widens a beam.
_SHORT_LIST, _LONG_LIST, _THOUSANDS = 8, 30, 1000
_RESULT = "combination.json"


@dataclass(frozen=True)
class CombineReport:
    folder: Path
    pair: Pair
    dev_pairs: int
    parents: dict[str, dict[str, float]]  # by name, their dev scores by metric
    backward: list[str]  # the names of the systems that only score
    scores: dict[str, float]  # of the result, on the dev set
    held_out_gain: float  # in BLEU over the best parent, by cross-validation
    only: str | None  # the parent that translates alone, if combining did not beat it


class _Dev(NamedTuple):
    source: list[str]
    reference: list[str]
    records: list[DataRecord]


def combine_systems(
    systems: Sequence[PathName],
    dev: PathName | Sequence[PathName],
    *,
    out: PathName | None = None,
    seed: int = 1,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> CombineReport:
    """Write to `out` (default: systems/combined-PAIR) a system that holds copies of `systems`.

    The first one sets the direction. Those that translate the other way only score. If the combination does
    not beat its best parent on the `dev` corpora, that parent translates alone.
    """
    threads = thread_count(threads)
    paths = [Path(path).expanduser() for path in path_list(systems)]
    names = distinct_names([path.resolve().name for path in paths], paths)
    members = _open_members(paths, threads)
    named = dict(zip(members, names, strict=True))
    first = next(iter(members.values())).system.manifest
    pair = Pair(first.source, first.target)
    folder = Path(out or f"systems/combined-{pair}").expanduser()
    for path in paths:
        if _is_within(path, folder) or _is_within(folder, path):
            raise UserError(f"Writing {folder} would change the system {path}. Give another --out.")
    check_output_folder(folder)
    text = _read_dev(path_list(dev), pair, encoding, _lineage(members, SEEN), seed)
    manifest = _untuned_manifest(members, named, pair, text.records)

    def work(step_folder: Path) -> None:
        outcome = tune_combination(manifest, members, text.source, text.reference, seed, threads)
        (step_folder / _RESULT).write_text(outcome.model_dump_json(), encoding="utf-8")

    inputs = {
        "systems": [[digest_file(each.system.folder / f) for f in _files(each)] for each in members.values()],
        "dev": digest_json([text.source, text.reference]),
        "seed": seed,
    }
    step = StepCache().run("combine", 1, inputs, work)
    outcome = Outcome.model_validate_json((step.folder / _RESULT).read_bytes())
    manifest.weights, manifest.search = outcome.weights, outcome.settings.model_dump()
    manifest.stage_seconds[step.name] = round(step.seconds, 2)
    with new_system_folder(folder) as partial:
        for key, member in members.items():
            for file in _files(member):
                (partial / key / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(member.system.folder / file, partial / key / file)
        save_array(partial / SEEN, _lineage(members, SEEN))
        save_array(partial / TUNED_ON, np.union1d(_lineage(members, TUNED_ON), fingerprints(text.source)))
        manifest.write(partial)
    return CombineReport(
        folder=folder,
        pair=pair,
        dev_pairs=len(text.source),
        parents={named[key]: scores for key, scores in outcome.parents.items()},
        backward=[named[key] for key, member in members.items() if member.is_backward],
        scores=outcome.scores,
        held_out_gain=outcome.held_out_gain,
        only=named[outcome.settings.only] if outcome.settings.only else None,
    )


def _open_members(paths: list[Path], threads: int) -> dict[str, Member]:
    """By the names of their subfolders."""
    if len(paths) < 2:
        raise UserError("Combining takes at least two systems. Name another.")
    members: dict[str, Member] = {}
    for number, path in enumerate(paths):
        if path.resolve() in (earlier.resolve() for earlier in paths[:number]):
            raise UserError(f"{path} is named twice. Name each system once.")
        system = cast(BaseSystem, load_system(path, threads=threads))
        if isinstance(system, NmtSystem):
            show_origin(system)
        own = Pair(system.manifest.source, system.manifest.target)
        if not number:
            pair = own
        if own == pair:
            size = _LONG_LIST if system.most_candidates >= _THOUSANDS else _SHORT_LIST
            members[f"parent{number + 1}"] = Member(system, size)
        elif own != pair[::-1]:
            raise UserError(
                f"{path} translates {own}, and {paths[0]} {pair}. Give systems for the same two languages."
            )
        elif not judges_of("", system, backward=True):
            raise UserError(f"{path} translates the other way, {own}, and cannot score pairs. Leave it out.")
        else:
            members[f"backward{number + 1}"] = Member(system, 0, is_backward=True)
    return members


def _files(member: Member) -> list[str]:
    """The system's own files, without what a user keeps beside them."""
    return sorted({MANIFEST, *member.system.manifest.files})


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _lineage(members: Mapping[str, Member], file: str) -> np.ndarray:
    """The fingerprints that any of the systems keeps in this file."""
    systems = [member.system for member in members.values()]
    arrays = [load_array(system.folder / file) for system in systems if file in system.manifest.files]
    return np.unique(np.concatenate([fingerprints([]), *arrays]))


def _read_dev(specs: list[str], pair: Pair, encoding: str, seen: np.ndarray, seed: int) -> _Dev:
    pairs: list[tuple[str, str]] = []
    records = []
    for corpus in (open_corpus(spec, pair, encoding) for spec in specs):
        source, target = corpus.read()
        for symptom in symptoms(source, target, pair):
            log.warning("%s %s", corpus.name, symptom)
        records.append(DataRecord(role="dev", name=corpus.name, digest=corpus.digest(), lines=len(source)))
        pairs += filter(all, zip(map(normalize, source), map(normalize, target), strict=True))
    if not pairs:
        raise UserError("The dev data has no sentence pairs. Give --dev a corpus with some.")
    # A parent is far better on its training text than on new text, and would be trusted too much.
    # A backward system remembers its pairs by what is the target here.
    is_seen = [np.isin(fingerprints(side), seen) for side in zip(*pairs, strict=True)]
    new = np.flatnonzero(~np.any(is_seen, axis=0))
    if not len(new):
        raise UserError("The systems were trained on all of the dev sentences. Give --dev other ones.")
    if len(new) < len(pairs):
        log.info("Left out %d dev pairs that a system was trained on.", len(pairs) - len(new))
    if len(new) > _MOST_DEV_PAIRS:
        log.info("Tuning on %d of the %d dev pairs.", _MOST_DEV_PAIRS, len(new))
    rows = new[sample_rows(len(new), _MOST_DEV_PAIRS, seed)].tolist()
    return _Dev([pairs[row][0] for row in rows], [pairs[row][1] for row in rows], records)


def _untuned_manifest(
    members: Mapping[str, Member], named: Mapping[str, str], pair: Pair, dev: list[DataRecord]
) -> Manifest:
    manifests = {key: member.system.manifest for key, member in members.items()}
    records = [*(record for manifest in manifests.values() for record in manifest.data), *dev]
    terms = (manifests[key].glossary.items() for key, member in members.items() if not member.is_backward)
    return Manifest(
        kind=KIND,
        source=pair.source,
        target=pair.target,
        components={
            key: Component(
                kind=MEMBER, settings=MemberSettings(name=named[key], list_size=member.list_size).model_dump()
            )
            for key, member in members.items()
        },
        glossary=Glossary(term for glossary in terms for term in glossary).terms,
        data=list({(record.role, record.digest): record for record in records}.values()),
        adapted=any(manifest.adapted for manifest in manifests.values()),
        stage_seconds={key: round(sum(each.stage_seconds.values()), 2) for key, each in manifests.items()},
    )
