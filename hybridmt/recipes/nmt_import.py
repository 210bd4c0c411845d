"""`nmt import`: a pretrained translation model becomes a system."""

import os
from dataclasses import dataclass
from pathlib import Path

from hybridmt.core.manifest import Component, Manifest
from hybridmt.corpora.lines import read_lines
from hybridmt.data import sample_folder
from hybridmt.nmt.pretrained.extra import require
from hybridmt.nmt.pretrained.origin import Origin
from hybridmt.runtime.files import PathName
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import progress
from hybridmt.systems.nmt import EXPORT, BeamSettings, PieceSettings
from hybridmt.systems.pretrained import ORIGIN
from hybridmt.systems.saving import check_output_folder, new_system_folder
from hybridmt.text.languages import LANGUAGE_TAG, Pair, language_code

_PROBE_LINES = 16
_USUAL_PIECES = 128


@dataclass(frozen=True)
class ImportReport:
    folder: Path
    pair: Pair
    origin: Origin
    weights: int
    quantization: str | None  # of the CTranslate2 export, if there is one


def import_model(
    model: PathName,
    pair: str,
    out: PathName,
    *,
    revision: str | None = None,
    licence: str | None = None,
    source_code: str | None = None,
    target_code: str | None = None,
    prefix: str | None = None,
    quantize: bool = False,
    threads: int | None = None,
) -> ImportReport:
    """Make a system in `out` of a Marian, M2M, NLLB or T5 model: a folder, or a name on the Hugging Face hub.

    The model's codes for the languages and T5's `prefix` follow from `pair`, and the `licence` from the
    model's card, unless they are given. `quantize` trades a little quality for speed, by 8-bit weights.
    """
    languages, folder = Pair.parse(pair), Path(out).expanduser()
    check_output_folder(folder)
    require("Importing a model", "transformers", "babel")
    from hybridmt.nmt.batches import Examples, with_ends
    from hybridmt.nmt.devices import choose_device
    from hybridmt.nmt.pretrained.conversion import convert
    from hybridmt.nmt.pretrained.hub import ModelFiles
    from hybridmt.nmt.pretrained.languages import Request
    from hybridmt.nmt.search import beam_search
    from hybridmt.recipes.nmt_folder import copy_papers, write_model

    choose_device("cpu", thread_count(threads))
    files = ModelFiles(os.fspath(model), revision)
    origin = files.origin()
    origin.licence = licence or origin.licence
    sample = sample_folder() / ("dev.de" if languages.source == "de" else "dev.en")
    lines = [line for line in read_lines(sample) if max(line) <= "ÿ"][:_PROBE_LINES]  # no curly quotes
    request = Request(*_full_tags(pair.strip(), languages), source_code, target_code, prefix)
    with progress("Converting the model"):
        network, subwords, beam = convert(files, request, lines)
        sources = with_ends(subwords.encode(lines))
        probe = Examples(sources, with_ends(found[0].pieces for found in beam_search(network, sources, 1)))
        manifest = Manifest(
            kind="pretrained",
            source=languages.source,
            target=languages.target,
            text=PieceSettings(usual_pieces=_USUAL_PIECES).model_dump(),
            components={ORIGIN: Component(kind=files.config()["model_type"], settings=origin.model_dump())},
            search=(BeamSettings(beam=beam) if beam else BeamSettings()).model_dump(),
        )
        with new_system_folder(folder) as partial:
            write_model(partial, manifest, subwords, network, probe, quantize)
            copy_papers(partial, files.papers())
            manifest.write(partial)
    origin.warn_of_terms()
    export = manifest.components.get(EXPORT)
    weights = sum(parameter.numel() for parameter in network.parameters())
    return ImportReport(
        folder, languages, origin, weights, export.settings["quantization"] if export else None
    )


def _full_tags(text: str, pair: Pair) -> tuple[str, str]:
    """The pair with the scripts and regions that Pair drops, since a model may tell zh_Hant from zh_Hans."""
    cuts = [(text[:at], text[at + 1 :]) for at, character in enumerate(text) if character == "-"]
    return next(
        cut
        for cut in cuts
        if all(map(LANGUAGE_TAG.fullmatch, cut)) and [*map(language_code, cut)] == [*map(language_code, pair)]
    )
