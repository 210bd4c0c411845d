"""`smt export`: a phrase-based system becomes a folder that stock Moses runs."""

from pathlib import Path

import numpy as np

from hybridmt.core.arrays import save_struct
from hybridmt.core.manifest import MANIFEST, Component, Manifest, read_manifest
from hybridmt.lm.arpa_writer import write_arpa
from hybridmt.moses.escaping import escape
from hybridmt.moses.ini_writer import ini_text
from hybridmt.moses.model import USUAL_LONGEST_PHRASE, Feature, MosesModel, ngram_feature, standard_features
from hybridmt.moses.scripts import write_truecase_model
from hybridmt.moses.storage import load_model, save_model
from hybridmt.moses.table_writer import write_tables
from hybridmt.recipes.exported import EXPORT, export_manifest, text_and_search
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName, writing_text
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import log
from hybridmt.smt.decoder.settings import SearchSettings
from hybridmt.smt.features.word_classes import CLASSES
from hybridmt.smt.phrases.table import NO_REORDERING
from hybridmt.systems.phrase_based import TEXT
from hybridmt.systems.saving import check_output_folder, new_system_folder
from hybridmt.systems.smt import (
    CLASS_NGRAM_LM,
    LEXICON,
    NGRAM_LM,
    PHRASES,
    VOCABULARY,
    checked_model,
    store_vocabularies,
)
from hybridmt.text.vocabulary import RESERVED, Vocabulary

INI, RELATIVE_INI, README = "moses.ini", "relative.ini", "README.txt"
_INSTRUCTIONS = """\
A phrase-based {source}-{target} model for Moses, exported by hybridmt.

Moses needs text that is tokenised, cased and escaped as the model's own was. Inside this folder:

    hybridmt smt prepare . -i text.{source} | moses -f moses.ini > tokens.{target}
    hybridmt smt restore . -i tokens.{target} --source text.{source} -o text.{target}

moses.ini names its files by their full paths, so Moses runs it from any directory. Once the folder has been
moved, or mounted in a container, run `moses -f relative.ini` inside it.

Without hybridmt, Moses' scripts serve: tokenizer.perl (with -a if system.json has "split_hyphens": true),
then truecase.perl --model truecase.{source}; afterwards detruecase.perl and detokenizer.perl. They treat
quotation marks and rarer symbols otherwise than a model built by hybridmt expects, and they split no
compounds. For a model that was imported, follow the steps under "text" in system.json.

`hybridmt smt import moses.ini --pair {source}-{target} --out DIR` makes a system of this folder again.
"""


def export_smt(system: PathName, out: PathName, *, threads: int | None = None) -> Path:
    """Write a phrase-based system of either engine into `out`, and return the path of its moses.ini."""
    source, folder = Path(system).expanduser(), Path(out).expanduser()
    manifest = read_manifest(source)
    _check_expressible(source, manifest)
    if (folder / MANIFEST).exists() and not export_manifest(folder):
        raise UserError(f"{folder} holds a system, which would be replaced. Give --out a new folder.")
    check_output_folder(folder)
    wrapper, search = text_and_search(source, manifest)
    with new_system_folder(folder) as partial:
        if manifest.kind == "moses":
            model = load_model(partial, save_model(load_model(source, manifest.components), partial))
        else:
            model = _write_native(source, manifest, partial, thread_count(threads))
        _write_inis(model, manifest, search, partial, folder.resolve())
        wrapper.save(partial / TEXT)
        for language, casing in zip(
            wrapper.pair, (wrapper.source_casing, wrapper.target_casing), strict=True
        ):
            write_truecase_model(partial / f"truecase.{language}", casing)
        with writing_text(partial / README) as file:
            file.write(_INSTRUCTIONS.format(source=manifest.source, target=manifest.target))
        markup = {
            "escaped": model.escaped,
            "takes_tags": model.takes_tags,
            "extra_factors": model.extra_factors,
        }
        components = {TEXT: Component(kind="truecasers"), EXPORT: Component(kind=EXPORT, settings=markup)}
        for name, component in manifest.components.items():
            if component.kind == CLASS_NGRAM_LM:
                components[name] = Component(kind="word_classes")
        manifest.model_copy(update={"kind": EXPORT, "components": components, "weights": {}}).write(partial)
    return folder / INI


def _check_expressible(source: Path, manifest: Manifest) -> None:
    if manifest.kind not in ("smt", "moses"):
        raise UserError(f"{source} is of the kind {manifest.kind!r}. Moses runs only a phrase-based system.")
    if manifest.kind == "smt":
        others = [
            f"{name} ({component.kind})"
            for name, component in manifest.components.items()
            if name not in (TEXT, VOCABULARY, PHRASES, LEXICON)
            and component.kind not in (NGRAM_LM, CLASS_NGRAM_LM)
        ]
        if others:
            raise UserError(
                f"Moses has no feature that reads {' or '.join(others)} of {source}. "
                "Build the system without --neural-lm, or with --engine moses."
            )


def _write_native(source: Path, manifest: Manifest, partial: Path, threads: int) -> MosesModel:
    model = checked_model(source, manifest)
    table, vocabularies = model.table, (model.source_vocabulary, model.target_vocabulary)
    phrases, reordering = partial / "phrase-table.gz", partial / "reordering-table.gz"
    write_tables(table, *vocabularies, phrases, reordering, model.classes.values())
    if not (has_reordering := bool((table.pairs.reordering != NO_REORDERING).any())):
        reordering.unlink()
    features = standard_features(
        phrases, reordering if has_reordering else None, table.pairs.scores.shape[1], len(model.classes)
    )
    for name, language_model in model.language_models.items():
        path = ngram_feature(name, partial / f"{name}.arpa", 0).files["path"]
        if classes := model.classes.get(name):
            words, factor = classes.vocabulary(), 1 + list(model.classes).index(name)
            save_struct(partial / name / CLASSES, classes)
        else:
            words, factor = _escaped(model.target_vocabulary), 0
        sizes = write_arpa(path, language_model, words, threads, least_order=2)  # KenLM reads no lower one
        features.append(ngram_feature(name, path, len(sizes), factor))
    if model.classes:  # they go by word id, and importing needs them
        store_vocabularies(partial, map(_escaped, vocabularies))
    deepest = table.sources.spell(np.array([len(table.sources.keys) - 1]))
    longest = len(deepest.values)
    return MosesModel(
        features, {"max-phrase-length": [str(longest)]} if longest > USUAL_LONGEST_PHRASE else {}
    )


def _escaped(vocabulary: Vocabulary) -> Vocabulary:
    return Vocabulary(map(escape, vocabulary.words[RESERVED:]))


def _write_inis(
    model: MosesModel, manifest: Manifest, search: SearchSettings, partial: Path, place: Path
) -> None:
    """Moses looks for a relative path in the working directory, so no one file suits both uses."""
    if lacking := [feature.name for feature in model.features if feature.name not in manifest.weights]:
        raise UserError(f"The system's {MANIFEST} has no weights for {lacking[0]}. Build the system again.")
    more = "\n[xml-input]\nexclusive\n"
    if search.mbr_size > 1:
        more += f"\n[minimum-bayes-risk]\n1\n\n[mbr-size]\n{search.mbr_size}\n"

    def text(base: Path) -> str:
        def locate(_: Feature, path: Path) -> str:
            return (base / path.relative_to(partial)).as_posix()

        return ini_text(model, manifest.weights, search, locate) + more

    texts = dict.fromkeys((INI, RELATIVE_INI), text(Path()))
    try:
        texts[INI] = text(place)
    except UserError:
        log.warning(
            "A moses.ini cannot name %s, which has a space or #. Run Moses inside that folder.", place
        )
    for name, content in texts.items():
        with writing_text(partial / name) as file:
            file.write(content)
