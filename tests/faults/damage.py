"""Ways to damage a system folder. Each takes the folder and a `random.Random`, and says what it did."""

import json
import shutil

import numpy as np

from hybridmt.core.manifest import MANIFEST, Manifest

_VALUES = [
    None,
    True,
    0,
    -1,
    1,
    3,
    10**6,
    10**30,
    1e300,
    0.5,
    "",
    "x",
    "..",
    "a\nb",
    [],
    [1],
    ["a"],
    {},
    {"a": 1},
]
_TYPES = ["u1", "i2", "i4", "u4", "i8", "f2", "f4", "f8", ">i4", ">f4", "?", "U1"]


def _files(folder, pattern="*"):
    return sorted(path for path in folder.rglob(pattern) if path.is_file())


def truncate(folder, rng):
    path = rng.choice(_files(folder))
    content = path.read_bytes()
    path.write_bytes(content[: rng.choice([0, len(content) - 2, rng.randrange(len(content))])])
    return path


def flip_bytes(folder, rng):
    path = rng.choice(_files(folder))
    content = bytearray(path.read_bytes())
    for _ in range(rng.choice([1, 1, 8])):
        content[rng.randrange(len(content))] ^= rng.choice([1, 2, 16, 64, 128, 255])
    path.write_bytes(content)
    return path


def zero_a_stretch(folder, rng):
    """As a copy that broke off does, where the file's room was reserved first."""
    path = rng.choice(_files(folder))
    content = path.read_bytes()
    path.write_bytes(content[: rng.randrange(len(content))].ljust(len(content), b"\0"))
    return path


def remove(folder, rng):
    path = rng.choice(sorted(folder.rglob("*")))
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    return path


def swap(folder, rng):
    first = rng.choice(_files(folder))
    others = [path for path in _files(folder) if path != first]
    alike = [path for path in others if path.stat().st_size == first.stat().st_size]
    second = rng.choice(alike or others)
    content = first.read_bytes()
    shutil.copyfile(second, first)
    second.write_bytes(content)
    return first, second


def change_form(folder, rng):
    """Another type or shape, in a file that NumPy reads without complaint."""
    if not (paths := _files(folder, "*.npy")):
        return None
    array = np.load(path := rng.choice(paths))
    forms = [array[:-1], array[:0], array[None], array.ravel(), array.T, np.concatenate([array, array])]
    forms += [np.zeros((), array.dtype), np.zeros(array.shape, rng.choice(_TYPES))]
    np.save(path, rng.choice(forms))
    return path


def change_number(folder, rng):
    """One entry of an array, to a value that is just out of range, or far out, or in the wrong place."""
    if not (paths := _files(folder, "*.npy")):
        return None
    array = np.load(path := rng.choice(paths))
    column = array[rng.choice(array.dtype.names)] if array.dtype.names else array.reshape(-1)
    if column.size and column.dtype != bool:
        if column.dtype.kind == "f":
            values = [np.nan, np.inf, -np.inf, 1e11, -1e11, np.finfo(column.dtype).max, 0]
        else:
            limits, top = np.iinfo(column.dtype), int(column.max())
            values = [limits.min, limits.max, 0, max(limits.min, -1), top, min(top + 1, limits.max)]
        column[rng.choice([slice(None), *[rng.randrange(len(column))] * 3])] = rng.choice(values)
    np.save(path, array)
    return path


def edit_manifest(folder, rng):
    fields = json.loads((path := rng.choice(_files(folder, MANIFEST))).read_bytes())
    holder, trail = fields, [rng.choice(list(fields))]
    while isinstance(inner := holder[trail[-1]], dict | list) and inner and rng.random() < 0.85:
        holder = inner
        trail.append(rng.choice(list(inner) if isinstance(inner, dict) else range(len(inner))))
    if rng.random() < 0.25:
        del holder[trail[-1]]
    else:
        holder[trail[-1]] = rng.choice(_VALUES)
        trail.append(holder[trail[-1]])
    path.write_text(json.dumps(fields), encoding="utf-8")
    return path, trail


DAMAGES = [truncate, flip_bytes, flip_bytes, zero_a_stretch, remove, swap, change_form, change_number]
DAMAGES += [change_number, edit_manifest, edit_manifest]


def seal(folder):
    """Write sizes and checksums that match whatever the folder now holds, as a stranger could."""
    for path in sorted(_files(folder, MANIFEST), key=lambda path: -len(path.parts)):
        try:
            manifest = Manifest.model_validate_json(path.read_bytes())
        except ValueError:
            continue
        manifest.write(path.parent)
    return folder
