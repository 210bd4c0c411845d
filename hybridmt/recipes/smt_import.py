"""`smt import`: a phrase-based Moses model becomes a system."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from hybridmt.core.arrays import save_struct
from hybridmt.core.checks import checking
from hybridmt.core.manifest import Component, Manifest
from hybridmt.lm.arpa_reader import read_arpa
from hybridmt.lm.compiling import compile_model
from hybridmt.lm.ngrams import shortened
from hybridmt.moses.ini_files import language_model_files, require_arpa, text_table
from hybridmt.moses.ini_model import plan_moses
from hybridmt.moses.ini_reader import MosesIni, read_ini
from hybridmt.moses.ini_values import number_argument
from hybridmt.moses.installation import Installation, choose_installation
from hybridmt.moses.model import KENLM, TEXT_TABLE
from hybridmt.moses.native_plan import plan_native
from hybridmt.moses.storage import save_model
from hybridmt.moses.table_reader import read_tables
from hybridmt.recipes.exported import Exported, export_holding
from hybridmt.recipes.smt_import_text import (
    Evidence,
    TextGuesser,
    TextOptions,
    gather_evidence,
    starts_with_capitals,
    unescaped,
)
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName, path_list
from hybridmt.runtime.progress import log
from hybridmt.smt.decoder.settings import SearchSettings
from hybridmt.smt.features.word_classes import CLASSES, checked_classes
from hybridmt.systems.phrase_based import TEXT
from hybridmt.systems.saving import check_output_folder, new_system_folder
from hybridmt.systems.smt import (
    CLASS_NGRAM_LM,
    NGRAM_LM,
    PHRASES,
    VOCABULARY,
    store_vocabularies,
    stored_vocabularies,
)
from hybridmt.systems.text_wrapper import TextWrapper
from hybridmt.text.languages import Pair
from hybridmt.text.vocabulary import Vocabulary


class _Imported(NamedTuple):
    kind: str
    wrapper: TextWrapper
    components: dict[str, Component]
    weights: dict[str, list[float]]
    search: SearchSettings
    exported: Exported | None


@dataclass(frozen=True)
class _Job:
    ini: MosesIni
    pair: Pair
    language_models: list[Path]
    guesser: TextGuesser
    search: Mapping[str, int]
    folder: Path

    def begin(self, files: Iterable[Path]) -> Exported | None:
        """Check that the model's files are safe. If hybridmt exported them, return how it treated text."""
        files = [self.ini.path, *files]
        if inside := next(
            (file for file in files if file.resolve().is_relative_to(self.folder.resolve())), None
        ):
            raise UserError(f"{self.folder} holds {inside}, and would be replaced. Give --out a new folder.")
        exported = export_holding(files)
        if exported and exported.wrapper.pair != self.pair:
            raise UserError(f"{exported.folder} is a {exported.wrapper.pair} model. Give that as --pair.")
        if exported and self.guesser.options != TextOptions():
            log.warning("The options given replace the text settings that %s has.", exported.folder)
            return None
        return exported


def import_smt(
    ini: PathName,
    pair: str,
    *,
    out: PathName,
    lm: PathName | Sequence[PathName] = (),
    text: TextOptions | None = None,
    search: Mapping[str, int] | None = None,
    engine: Literal["native", "moses"] = "native",
    moses: PathName | None = None,
    moses_image: str | None = None,
) -> Manifest:
    """Make a system in `out` of the model that a moses.ini describes, and return its manifest.

    `lm` are files to take in place of the model's n-gram models, or of its binary ones, in their order.
    `search` may set `pop_limit`, `distortion_limit` and `mbr_size` otherwise than the file does.
    `moses` or `moses_image` say which Moses a system for that engine is to run on this machine.
    """
    started = time.perf_counter()
    languages, folder = Pair.parse(pair), Path(out).expanduser()
    check_output_folder(folder)
    if (moses or moses_image) and engine != "moses":
        raise UserError("--moses and --moses-image are for the Moses engine. Add --engine moses.")
    job = _Job(
        read_ini(Path(ini).expanduser()),
        languages,
        [Path(path).expanduser() for path in path_list(lm)],
        TextGuesser(languages, text or TextOptions()),
        search or {},
        folder,
    )
    installation = _working_installation(moses, moses_image) if engine == "moses" else None
    with new_system_folder(folder) as partial:
        imported = (_for_moses if engine == "moses" else _for_native)(job, partial)
        imported.wrapper.save(partial / TEXT)
        manifest = Manifest(
            kind=imported.kind,
            source=languages.source,
            target=languages.target,
            text=imported.wrapper.settings,
            components={TEXT: Component(kind="truecasers"), **imported.components},
            weights=imported.weights,
            search=imported.search.model_dump(),
            stage_seconds={"import": round(time.perf_counter() - started, 2)},
        )
        if imported.exported:
            earlier = imported.exported.manifest
            manifest.glossary, manifest.data, manifest.adapted = (
                earlier.glossary,
                earlier.data,
                earlier.adapted,
            )
        manifest.write(partial)
    if installation:
        installation.remember_for(folder)
    return manifest


def _working_installation(moses: PathName | None, moses_image: str | None) -> Installation | None:
    """Importing runs no Moses, so only one that the caller names has to work."""
    installation = choose_installation(moses, moses_image)
    try:
        installation.runner().require(["moses"])
    except UserError as error:
        if moses or moses_image:
            raise
        log.warning("The system will not translate here yet. %s", error)
        return None
    return installation


def _export_with_classes(ini: MosesIni) -> Exported | None:
    """The native engine reads no factors. It computes those of an export, from the word classes there."""
    models = [feature for feature in ini.features if feature.arguments.get("factor", "0") != "0"]
    is_factored = models or any("," in feature.arguments.get("output-factor", "") for feature in ini.features)
    paths = [feature.arguments.get("path", "") for feature in models or ini.features] if is_factored else []
    exported = export_holding(filter(None, map(ini.find_file, filter(None, paths))))
    return exported if exported and exported.class_models else None


def _import_class_model(arpa: Path, classes_folder: Path, folder: Path) -> Component:
    with checking(classes_folder):
        classes = checked_classes(classes_folder)
    tokens = classes.vocabulary()
    size, ngrams = len(tokens), read_arpa(arpa, tokens)
    if len(tokens) > size:
        raise UserError(f"{arpa} has {tokens.words[size]!r}, which is no class. Give the exported model.")
    save_struct(folder, compile_model(ngrams))
    save_struct(folder / CLASSES, classes)
    return Component(kind=CLASS_NGRAM_LM, settings={"order": ngrams.order})


def _for_native(job: _Job, partial: Path) -> _Imported:
    ini, classed = job.ini, _export_with_classes(job.ini)
    plan = plan_native(ini, job.search, classed.class_models if classed else ())
    lm_files = language_model_files(ini, job.language_models)
    for name, path in lm_files.items():
        require_arpa(name, path)
    phrases = text_table(ini, plan.table)
    reordering = text_table(ini, plan.reordering) if plan.reordering else None
    exported = job.begin([phrases, *lm_files.values()])

    source, target = stored_vocabularies(classed.folder) if classed else (Vocabulary(), Vocabulary())
    spell = _first_factor if classed else str
    width = len(plan.weights["phrase_table"])
    # Words keep their entities until it is known whether the model's text was escaped.
    table = read_tables(
        phrases, reordering, source, target, spell=spell, width=width, longest=plan.longest_phrase
    )
    log.info("Read %s phrase pairs.", f"{len(table.pairs.targets):,}")
    save_struct(partial / PHRASES, table)
    components = {VOCABULARY: Component(kind="vocabularies"), PHRASES: Component(kind="phrase_table")}
    with_capitals = []
    for name, feature in plan.language_models.items():
        if classed and name in classed.class_models:
            components[name] = _import_class_model(
                lm_files[feature.name], classed.folder / name, partial / name
            )
            continue
        ngrams = read_arpa(lm_files[feature.name], target)
        if feature.kind != KENLM:  # which alone takes no notice of the stated order
            ngrams = shortened(ngrams, number_argument(ini, feature, "order", 0) or ngrams.order)
        with_capitals.append(starts_with_capitals(ngrams, target))
        save_struct(partial / name, compile_model(ngrams))
        components[name] = Component(kind=NGRAM_LM, settings={"order": ngrams.order})

    search = plan.search
    if exported:
        wrapper, escaped = exported.wrapper, exported.escaped
        search = search.model_copy(update={"candidate_limit": exported.search.candidate_limit})
    else:
        evidence = gather_evidence(table, source, target)._replace(starts_with_capitals=all(with_capitals))
        wrapper = job.guesser.wrapper(evidence)
        escaped = wrapper.text.escaped
    store_vocabularies(partial, (unescaped(side) if escaped else side for side in (source, target)))
    return _Imported("smt", wrapper, components, plan.weights, search, exported)


def _first_factor(word: str) -> str:
    return word.partition("|")[0]


def _for_moses(job: _Job, partial: Path) -> _Imported:
    model, weights, search = plan_moses(
        job.ini, language_model_files(job.ini, job.language_models), job.search
    )
    exported = job.begin(path for feature in model.features for path in feature.files.values())
    if exported:
        wrapper, escaped = exported.wrapper, exported.escaped
    else:
        evidence = Evidence(Counter(), Counter())
        if tables := [feature for feature in model.of_kind(TEXT_TABLE) if _is_over_words(feature.arguments)]:
            vocabularies = Vocabulary(), Vocabulary()
            table = read_tables(tables[0].files["path"], None, *vocabularies, spell=str)
            evidence = gather_evidence(table, *vocabularies)
        else:
            log.warning("This phrase table cannot show how its text was made. Check the settings below.")
        wrapper = job.guesser.wrapper(evidence)
        escaped = wrapper.text.escaped
    components = save_model(replace(model, escaped=escaped), partial)
    return _Imported("moses", wrapper, components, weights, search, exported)


def _is_over_words(arguments: Mapping[str, str]) -> bool:
    return all(arguments.get(key, "0") == "0" for key in ("input-factor", "output-factor"))
