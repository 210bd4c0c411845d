"""A Moses model in a system folder: each feature is a component, with its files in its subfolder."""

import glob
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from hybridmt.core.manifest import MANIFEST, Component
from hybridmt.moses.model import Feature, MosesModel
from hybridmt.runtime.errors import UserError

FEATURE, DECODER = "moses_feature", "moses_decoder"  # kinds of component; the second is a name too
_TELLING_SUFFIXES = (".gz", ".minphr", ".minlexr")  # Moses goes by them
_COMPANIONS = re.compile(r"\.(gz|minphr|minlexr|bin(phr|lexr)\.[a-z.]+)")  # and adds these to a path itself
_STORED_NAME = re.compile(r"[a-z_]+(\.[a-z]+)?")


class _StoredFeature(BaseModel):
    model_config = ConfigDict(extra="forbid")

    type: str
    arguments: dict[str, str] = {}
    files: dict[str, str] = {}


class _StoredDecoder(BaseModel):
    model_config = ConfigDict(extra="forbid")

    options: dict[str, list[str]] = {}
    escaped: bool = True


def save_model(model: MosesModel, folder: Path) -> dict[str, Component]:
    """Copy the model's files into `folder`, and return the manifest's components for it."""
    options = {section: list(lines) for section, lines in model.options.items()}
    decoder = _StoredDecoder(options=options, escaped=model.escaped)
    components = {DECODER: Component(kind=DECODER, settings=decoder.model_dump())}
    for feature in model.features:
        if feature.name.lower() in (DECODER, "text"):
            raise UserError(f"A feature is named {feature.name!r}, like a part of every system. Rename it.")
        files = {key: _copy(path, folder / feature.name, key) for key, path in feature.files.items()}
        stored = _StoredFeature(type=feature.kind, arguments=dict(feature.arguments), files=files)
        components[feature.name] = Component(kind=FEATURE, settings=stored.model_dump())
    return components


def _copy(path: Path, folder: Path, key: str) -> str:
    """A path may be a file, a folder, or the prefix of a binarised table's files. Returns its new name."""
    name = ("model" if key == "path" else key) + (path.suffix if path.suffix in _TELLING_SUFFIXES else "")
    siblings = path.parent.glob(f"{glob.escape(path.name)}*")
    endings = [sibling.name.removeprefix(path.name) for sibling in siblings]
    endings = [ending for ending in endings if not ending or _COMPANIONS.fullmatch(ending)]
    if not endings:
        raise UserError(f"{path} does not exist. Correct the path, or put the file there.")
    folder.mkdir(exist_ok=True)
    for ending in endings:
        original = path.with_name(path.name + ending)
        (shutil.copytree if original.is_dir() else shutil.copyfile)(original, folder / (name + ending))
    return name


def load_model(folder: Path, components: Mapping[str, Component]) -> MosesModel:
    """The model that `save_model` stored, once it is clear that no path in it leads out of `folder`."""
    try:
        decoder = _StoredDecoder.model_validate(components[DECODER].settings)
        features = [
            _load_feature(folder, name, _StoredFeature.model_validate(component.settings))
            for name, component in components.items()
            if component.kind == FEATURE
        ]
        return MosesModel(features, decoder.options, decoder.escaped)
    except (KeyError, ValidationError) as error:
        raise UserError(f"{folder / MANIFEST} is damaged. Copy or build the system again.") from error
    except UserError as error:
        raise UserError(f"{folder / MANIFEST}: {error}") from error


def _load_feature(folder: Path, name: str, stored: _StoredFeature) -> Feature:
    files = {key: folder / name / file for key, file in stored.files.items()}
    feature = Feature(stored.type, name, stored.arguments, files)
    if not all(map(_STORED_NAME.fullmatch, stored.files.values())):
        raise UserError(f"{name} leads to files elsewhere. Put the files themselves into {folder / name}.")
    return feature
