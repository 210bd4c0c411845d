"""Reading an experiment file into a study."""

import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from hybridmt.corpora.toml_files import read_toml
from hybridmt.evaluation.catalogue import HEADLINE
from hybridmt.evaluation.results import Resampling
from hybridmt.recipes.experiment_keys import (
    Key,
    KeyFault,
    blaming,
    checked,
    known_keys,
    lineage,
    merged,
    suggestion,
    table_at,
)
from hybridmt.recipes.experiment_paths import anchored, path_from
from hybridmt.recipes.experiment_published import Published, metric_at, read_published
from hybridmt.recipes.experiment_systems import Context, Given, Job, anchored_paths, folder_name, read_systems
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName, path_list
from hybridmt.text.languages import Pair

_TOP_KEYS = (
    "title",
    "notes",
    "pair",
    "encoding",
    "out",
    "data",
    "systems",
    "report",
    "published",
    "variants",
)
_SHARED_DATA = ("train", "dev", "mono", "clean", "noisy")
_COUNT = Annotated[int, Field(ge=100, le=100_000)]
_RESAMPLING = {"samples": _COUNT, "trials": _COUNT, "seed": NonNegativeInt}
_REPORT_FILES = {"html": "report.html", "csv": "scores.csv"}


@dataclass(frozen=True)
class Report:
    metrics: list[str]
    resampling: Resampling
    glossary: Path | None
    memories: list[str]
    html: Path
    csv: Path


@dataclass(frozen=True)
class Study:
    title: str
    notes: list[str]
    pair: Pair
    encoding: str
    out: Path
    tests: dict[str, Given]  # each one's corpus, by name
    titled_tests: set[str]  # those that are still the corpus which the file gave a name
    jobs: dict[str, Job]
    report: Report
    published: Published
    missing_data: str  # the advice for that case
    other_data: bool  # than the file has without a variant or a change
    other_settings: bool


def _with_variants(file: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    variants = table_at(("variants",), file.get("variants", {}))
    for name in names:
        if name not in variants:
            raise KeyFault(("variants",), f"There is no variant {name}. {suggestion(name, variants)}")
        for each in lineage(("variants",), variants, name):
            changes = known_keys(("variants", each), variants[each], [*_TOP_KEYS[:-1], "like"])
            file = merged(file, {key: value for key, value in changes.items() if key != "like"})
    return file


def _change(text: str) -> dict[str, Any]:
    """A line of TOML, whose value needs no quotes: the shell would take them."""
    key, _, value = text.partition("=")
    for line in (text, f"{key}='''{value.strip()}'''"):
        with suppress(tomllib.TOMLDecodeError):
            if value:
                return tomllib.loads(line)
    raise UserError(f"--set {text} is not KEY=VALUE. Write it like systems.baseline.lm-order=5.")


def _with_data(
    file: dict[str, Any], data: Mapping[str, PathName | Sequence[PathName]], pair: Pair
) -> dict[str, Any]:
    tests = table_at(("data",), file.get("data", {})).get("test")
    named = list(tests) if isinstance(tests, dict) else []
    for name, given in data.items():
        if name not in (known := [*_SHARED_DATA, "test", *named]):
            raise UserError(f"--data {name} is no data of this study. {suggestion(name, known)}")
        specs = [anchored(spec, "corpus", Path.cwd(), pair) for spec in path_list(given) if spec]
        if name in named and len(specs) > 1:
            raise UserError(f"--data {name} is one test set. Give it once.")
        file = merged(
            file, {"data": {"test": {name: specs[0] if specs else False}} if name in named else {name: specs}}
        )
    return file


def _named_tests(data: Any) -> dict[str, Given]:
    """A test set that the file does not name goes by what is written for it."""
    key, given = ("data", "test"), table_at(("data",), data).get("test", [])
    if isinstance(given, dict):
        return {name: Given((*key, name), spec) for name, spec in given.items() if spec is not False}
    return {spec: Given(key, spec) for spec in checked(key, given, list[str])}


def _path(key: Key, given: Any, base: Path) -> Path:
    with blaming(key):
        return path_from(base, checked(key, given, str))


def _read_report(given: Any, context: Context, published: Published, endings: Mapping[str, str]) -> Report:
    """`endings` are added to the names of the files that it moves."""
    table = known_keys(("report",), given, ["metrics", "glossary", "tm", *_RESAMPLING, *_REPORT_FILES])

    def value(key: str, hint: Any, default: Any) -> Any:
        return checked(("report", key), table[key], hint) if key in table else default

    names = " ".join(value("metrics", list[str], HEADLINE)).replace(",", " ").split()
    metrics = [metric_at(("report", "metrics"), name) for name in names]
    if not metrics:
        raise KeyFault(("report", "metrics"), f"It names none. Choose from {', '.join(HEADLINE)}.")
    files = {}
    for key, usual in _REPORT_FILES.items():
        files[key] = _path(("report", key), table.get(key, str(context.out / usual)), context.base)
        if files[key].suffix.lower() != f".{key}":  # so that a slip overwrites no data
            raise KeyFault(("report", key), f"Give a file name that ends in .{key}.")
        files[key] = files[key].with_stem(files[key].stem + endings.get(key, ""))
    return Report(
        metrics=[metric.name for metric in [*metrics, *(figure.metric for figure in published.figures)]],
        resampling=Resampling(
            **{key: value(key, hint, 0) for key, hint in _RESAMPLING.items() if key in table}
        ),
        glossary=_path(("report", "glossary"), table["glossary"], context.base)
        if "glossary" in table
        else None,
        memories=anchored_paths(
            Given(("report", "tm"), table.get("tm", [])), "corpus", context, context.pair
        ),
        **files,
    )


def read_study(
    path: Path,
    variants: Sequence[str] = (),
    data: Mapping[str, PathName | Sequence[PathName]] | None = None,
    changes: Sequence[str] = (),
    out: PathName | None = None,
) -> Study:
    """The file with its `variants`, then the `changes`, then the `data` put in. Every key is checked."""
    plain = read_toml(path)
    file = _with_variants(plain, variants)
    for text in changes:
        file = merged(file, _change(text))
    file = known_keys((), file, _TOP_KEYS)
    if "pair" not in file:
        raise KeyFault(("pair",), 'It is missing. Write pair = "de-en", for example, above the first table.')
    with blaming(("pair",)):
        pair = Pair.parse(checked(("pair",), file["pair"], str))
    file = _with_data(file, data or {}, pair)

    base = path.absolute().parent
    usual_out = Path("runs", folder_name("-".join([path.stem, *variants])))
    own_out = _path(("out",), file.get("out", str(usual_out)), base)
    ending = "".join(f"-{folder_name(name)}" for name in variants)  # so that a trial replaces no real run
    if "out" in plain and file["out"] == plain["out"] and variants:
        own_out = Path(f"{own_out.resolve()}{ending}")
    report, plain_report = (table_at(("report",), each.get("report", {})) for each in (file, plain))
    endings = {key: ending for key, value in plain_report.items() if report.get(key) == value}
    table = known_keys(("data",), file.get("data", {}), [*_SHARED_DATA, "test", "help"])
    encoding = checked(("encoding",), file.get("encoding", "utf-8"), str)
    shared = {key: Given(("data", key), table[key]) for key in _SHARED_DATA if key in table}
    tests, plain_tests = _named_tests(table), _named_tests(plain.get("data", {}))
    if not tests:
        raise KeyFault(
            ("data", "test"), 'There is no test set. Write test = "data/test" in [data], for example.'
        )
    context = Context(
        base=base,
        out=Path(out).expanduser().absolute() if out else own_out,
        pair=pair,
        shared=shared | {"encoding": Given(("encoding",), encoding)},
        tests=list(tests),
        missing_data=checked(("data", "help"), table.get("help", ""), str),
    )
    jobs = read_systems(file.get("systems"), context)
    published = read_published(file.get("published", {}), jobs, {**plain_tests, **tests})
    return Study(
        title=checked(("title",), file.get("title", ""), str),
        notes=checked(("notes",), file.get("notes", []), list[str]),
        pair=pair,
        encoding=encoding,
        out=context.out,
        tests={
            name: Given(key, anchored_paths(Given(key, checked(key, spec, str)), "corpus", context, pair)[0])
            for name, (key, spec) in tests.items()
        },
        titled_tests={
            name for name, given in tests.items() if given.key[2:] and plain_tests.get(name) == given
        },
        jobs=jobs,
        report=_read_report(report, context, published, endings),
        published=published,
        missing_data=context.missing_data,
        other_data=file.get("data") != plain.get("data"),
        other_settings=file.get("systems") != plain.get("systems"),
    )
