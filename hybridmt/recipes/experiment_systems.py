"""The table [systems] of an experiment file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from hybridmt.recipes.experiment_commands import COMMANDS, Command, Role
from hybridmt.recipes.experiment_keys import (
    Key,
    KeyFault,
    blaming,
    checked,
    lineage,
    near_miss,
    require_known,
    respelt,
    spelling,
    suggestion,
    table_at,
)
from hybridmt.recipes.experiment_paths import anchored
from hybridmt.runtime.files import path_list
from hybridmt.text.languages import Pair

_ORIGINS = ("command", "folder", "outputs")
_OWN_KEYS = ("like", "score")


class Given(NamedTuple):
    key: Key  # where it was written
    value: Any


@dataclass
class Job:
    """A system: made by a `command`, or else found in its `folder`, or else known by its `outputs`."""

    name: str
    pair: Pair
    folder: Path
    command: Command | None = None
    options: dict[str, Given] = field(default_factory=dict)  # checked, and with anchored paths
    outputs: dict[str, Given] = field(default_factory=dict)  # a file for each test set
    needs: list[str] = field(default_factory=list)  # the systems that it builds on
    is_scored: bool = True

    @property
    def key(self) -> Key:
        return ("systems", self.name)

    @property
    def values(self) -> dict[str, Any]:
        return {name: given.value for name, given in self.options.items()}


class Context(NamedTuple):
    """What the rest of the file says."""

    base: Path
    out: Path
    pair: Pair
    shared: Mapping[str, Given]  # for every command that has such an option
    tests: list[str]
    missing_data: str  # the advice for that case


def folder_name(name: str) -> str:
    return re.sub(r"[^\w+.-]+", "-", name)[:60].strip("-.") or "system"


def anchored_paths(given: Given, role: Role, context: Context, pair: Pair) -> list[str]:
    with blaming(given.key, context.missing_data if given.key[0] == "data" else ""):
        return [anchored(text, role, context.base, pair) for text in checked(*given, list[str])]


class _Reader:
    def __init__(self, tables: dict[str, Any], context: Context) -> None:
        self.tables, self.context = tables, context
        self.given = {name: self._inherited(name) for name in tables}

    def _inherited(self, name: str) -> dict[str, Given]:
        if not name.strip() or "/" in name or not name.isprintable():
            raise KeyFault(("systems", name), "A name is printable text without /. Choose another.")
        return {
            key: Given(("systems", ancestor, key), value)
            for ancestor in lineage(("systems",), self.tables, name)
            for key, value in respelt(("systems", ancestor), self.tables[ancestor]).items()
        }

    def folder(self, name: str) -> Path:
        if folder := self.given[name].get("folder"):
            text = Given(folder.key, checked(*folder, str))
            return Path(anchored_paths(text, "system", self.context, self.context.pair)[0])
        return self.context.out / "systems" / folder_name(name)

    def _likely_slip(self, name: str) -> str:
        """Why a table may lack the key that says where its system comes from."""
        hints = [near_miss(key, _ORIGINS) for key in self.given[name]]
        hints += [
            f'A name with a dot needs quotes: [systems."{name}.{key}"].'
            for key, given in self.given[name].items()
            if isinstance(given.value, dict) and key.isprintable()
        ]
        hints.append(near_miss(name, (other for other in self.tables if other != name)))
        return next(filter(None, hints), "")

    def job(self, name: str) -> Job:
        given, job = dict(self.given[name]), Job(name, self.context.pair, self.folder(name))
        origins = [key for key in _ORIGINS if key in given]
        if len(origins) != 1:
            hint = "" if origins else self._likely_slip(name)
            example = hint or 'Write, for example, command = "smt build".'
            raise KeyFault(job.key, f"A system has one of the keys command, folder and outputs. {example}")
        origin = given.pop(origins[0])
        job.is_scored = checked(*given.pop("score"), bool) if "score" in given else True
        given.pop("like", None)
        if "command" in origins:
            self._read_command(job, origin, given)
            return job
        for key, _ in given.values():
            require_known(key, _OWN_KEYS, f"A system with the key {origins[0]}")
        if "outputs" in origins:
            job.outputs = self._outputs(origin)
        return job

    def _outputs(self, given: Given) -> dict[str, Given]:
        tests, (key, value) = self.context.tests, given
        files = value
        if not isinstance(value, dict):
            listed = checked(key, value, list[str])
            files = dict(zip(tests, listed, strict=True)) if len(listed) == len(tests) else {}
        for test in files.keys() - set(tests):
            raise KeyFault((*key, test), f"There is no such test set. {suggestion(test, tests)}")
        if len(files) != len(tests):
            raise KeyFault(key, f"Give a file for each test set: {', '.join(tests)}.")
        places = {test: (*key, test) if files is value else key for test in tests}
        texts = {test: Given(places[test], checked(places[test], files[test], str)) for test in tests}
        return {
            test: Given(text.key, Path(anchored_paths(text, "file", self.context, self.context.pair)[0]))
            for test, text in texts.items()
        }

    def _read_command(self, job: Job, origin: Given, given: dict[str, Given]) -> None:
        name = " ".join(spelling(checked(*origin, str)).replace("-", " ").split())
        if not (command := COMMANDS.get(name)):
            raise KeyFault(origin.key, f"{origin.value!r} makes no system. {suggestion(name, COMMANDS)}")
        job.command = command
        if pair := given.pop("pair", None):
            with blaming(pair.key):
                job.pair = Pair.parse(checked(*pair, str))
        is_backward = job.pair != self.context.pair
        if pair and set(job.pair) != set(self.context.pair):
            raise KeyFault(pair.key, f"The study is for {self.context.pair}. Give that, or its reverse.")
        job.is_scored &= not is_backward
        # Turned round, SOURCE,TARGET would name the wrong sides.
        shared = {k: v for k, v in self.context.shared.items() if k == "encoding" or not is_backward}
        for key, value in given.items():
            known = [*command.options, "pair", *_OWN_KEYS]
            if key == "out":
                raise KeyFault(value.key, f"The study puts this system in {job.folder}. Leave the key out.")
            require_known(value.key, known, f"`{name}`")
        for key, value in (shared | given).items():
            option = command.options.get(key)
            # TOML has no null, so false takes back what was inherited.
            if option and not (value.value is False and not option.is_switch):
                job.options[key] = Given(value.key, self._value(job, key, value))
        for key, option in command.options.items():
            # With no train, the bundled sample would be scored under this system's name.
            may_be_empty = not option.is_required and key != "train"
            is_missing = key not in job.options or (job.options[key].value == [] and not may_be_empty)
            if is_missing and (option.is_required or key in command.needs):
                place = "here, or in [data]" if option.role == "corpus" and not is_backward else "here"
                raise KeyFault(job.key, f"`{name}` needs the key {key}. Give it {place}.")
        with blaming(job.key):
            command.arguments(job.values)

    def _value(self, job: Job, key: str, given: Given) -> Any:
        assert job.command
        option = job.command.options[key]
        if option.role == "setting":
            return checked(*given, option.hint)
        texts = checked(*given, list[str]) if option.takes_several else [checked(*given, str)]
        if option.role == "system":
            paths = [self._system(job, Given(given.key, text)) for text in texts]
        else:
            paths = anchored_paths(Given(given.key, texts), option.role, self.context, job.pair)
        return paths if option.takes_several else paths[0]

    def _system(self, job: Job, given: Given) -> str:
        """A name in the file comes before a folder of that name."""
        key, name = given
        if name not in self.given:
            with blaming(key, near_miss(name, self.given)):
                return anchored(name, "system", self.context.base, job.pair)
        if "outputs" in self.given[name]:
            raise KeyFault(key, f"{name} is only a file of translations. Name a system that can translate.")
        job.needs.append(name)
        return str(self.folder(name))


def _refuse_own_folders(jobs: Mapping[str, Job]) -> None:
    """Named by its path, a system of the study would be used or replaced behind the plan's back."""
    built = {job.folder.resolve(): name for name, job in jobs.items() if job.command}
    for job in jobs.values():
        named = [] if job.command or job.outputs else [Given((*job.key, "folder"), job.folder)]
        named += [
            Given(key, Path(path))
            for name, (key, paths) in job.options.items()
            if job.command and job.command.options[name].role == "system"
            for path in path_list(paths)
        ]
        for key, folder in named:
            if (owner := built.get(folder.resolve())) and owner not in job.needs:
                remedy = f"To keep what is there now, copy it and name the copy; or else name {owner}."
                raise KeyFault(key, f"The study builds {owner} in {folder}. {remedy}")


def read_systems(tables: Any, context: Context) -> dict[str, Job]:
    """By name, in the file's order."""
    if not tables or isinstance(tables, list):
        raise KeyFault(("systems",), "Give each system a table with its name, such as [systems.baseline].")
    reader = _Reader(table_at(("systems",), tables), context)
    jobs = {name: reader.job(name) for name in tables}
    owners: dict[str, str] = {}
    for name, job in jobs.items():
        if job.command and (owner := owners.setdefault(job.folder.name.casefold(), name)) != name:
            raise KeyFault(job.key, f"Its folder would be that of {owner}. Choose another name.")
    _refuse_own_folders(jobs)
    try:
        TopologicalSorter({name: job.needs for name, job in jobs.items()}).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        raise KeyFault(jobs[circle[0]].key, f"{' needs '.join(circle)}. Break the circle.") from error
    return jobs


def in_building_order(jobs: Mapping[str, Job]) -> list[Job]:
    """The file's order, but that each system comes after those that it needs."""
    ordered: dict[str, Job] = {}

    def add(job: Job) -> None:
        if job.name not in ordered:
            for name in job.needs:
                add(jobs[name])
            ordered[job.name] = job

    for job in jobs.values():
        add(job)
    return list(ordered.values())
