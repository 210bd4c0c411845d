"""Stored language models: a system's folder of arrays, and the single file that `lm train` writes."""

import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np

from hybridmt.core.arrays import load_struct, save_array, save_struct
from hybridmt.core.checks import checking, require_form
from hybridmt.core.integrity import check_once, file_stamps
from hybridmt.lm.automaton import ARC, LanguageModel
from hybridmt.lm.checks import check_automaton
from hybridmt.lm.format_1 import has_format_1, upgraded
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import starts_with, writing_bytes
from hybridmt.runtime.steps import StepCache
from hybridmt.text.vocabulary import Vocabulary

SUFFIX = ".hlm"
MAGIC = b"hybridmt n-gram model "
_HEADER = MAGIC + b"2\n"
_WORDS = "words"
_ALIGNMENT = 64
_QUICKLY_UPGRADED_BYTES = 1 << 22


def load_ngram_model(folder: Path) -> LanguageModel:
    """A large model of format 1 is converted once, into the step cache, and mapped from there."""
    model = load_struct(folder, LanguageModel)
    if not has_format_1(model):
        return model
    if model.arcs.nbytes > _QUICKLY_UPGRADED_BYTES:
        with suppress(OSError, UserError):  # translating must not need a cache
            stamps = file_stamps(folder, folder.glob("*.npy"))
            step = StepCache().run("lm-upgrade", 1, stamps, lambda into: save_struct(into, upgraded(model)))
            return load_struct(step.folder, LanguageModel)
    return upgraded(model)


def write_model_file(path: Path, folder: Path, vocabulary: Vocabulary) -> None:
    """After a header come the words and the folder's arrays, each as an aligned .npy file."""
    save_array(folder / f"{_WORDS}.npy", vocabulary.to_array())
    with writing_bytes(path) as file:
        written = file.write(_HEADER)
        for name in (_WORDS, *LanguageModel._fields):
            written += file.write(bytes(-written % _ALIGNMENT))
            with (folder / f"{name}.npy").open("rb") as array:
                shutil.copyfileobj(array, file, 1 << 20)
                written += array.tell()


def is_model_file(path: Path) -> bool:
    return starts_with(path, MAGIC)


def read_model_file(path: Path) -> tuple[LanguageModel, Vocabulary]:
    """Map the file. It is read through and checked only the first time."""
    if not starts_with(path, _HEADER):
        raise UserError(f"{path} has a newer format than this hybridmt reads. Upgrade hybridmt.")
    damaged = UserError(f"{path} is cut short or damaged. Copy or train it again.")
    try:
        words, end = _map_array(path, len(_HEADER))
        vocabulary, arrays = Vocabulary.from_array(words), []
        for _ in LanguageModel._fields:
            array, end = _map_array(path, end)
            arrays.append(array)
    except Exception as error:  # numpy's parser of headers has errors of many classes
        raise damaged from error
    model = LanguageModel(*arrays)
    try:
        with checking(path):
            require_form(model.arcs, ARC)
            check_once(path.parent, [path], _HEADER.decode(), lambda: check_automaton(model, len(vocabulary)))
    except UserError as error:
        raise damaged from error
    return model, vocabulary


def _map_array(path: Path, start: int) -> tuple[np.ndarray, int]:
    """The next array after `start`, and where it ends."""
    with path.open("rb") as file:
        file.seek(start + -start % _ALIGNMENT)
        np.lib.format.read_magic(file)
        (length,), _, dtype = np.lib.format.read_array_header_1_0(file)
        start = file.tell()
    if dtype.hasobject:
        raise ValueError("An array holds Python objects.")
    array = np.asarray(np.memmap(path, dtype, "c", start, (length,))) if length else np.empty(0, dtype)
    return array, start + array.nbytes
