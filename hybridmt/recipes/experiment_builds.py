"""Building a study's systems, and the record by which a later run knows that one is up to date."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from hybridmt.recipes.experiment_file import Study
from hybridmt.recipes.experiment_keys import blaming
from hybridmt.recipes.experiment_paths import content_digest
from hybridmt.recipes.experiment_systems import Job, folder_name
from hybridmt.recipes.translations import code_digest
from hybridmt.runtime.claims import unless_locked
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import check_writable, path_list, writing_text
from hybridmt.runtime.progress import log
from hybridmt.systems.saving import new_system_folder

_RECORDS, _LOCK = "study-records", "study.lock"
_CODE = "hybridmt itself"


class _Record(BaseModel):
    inputs: dict[str, Any]
    systems: dict[str, str]  # the digest of each that the command made, by name


def check_study_folder(folder: Path) -> None:
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not (folder / _RECORDS).is_dir()):
        raise UserError(f"{folder} is not a study's folder, and not empty. Give a new one.")
    check_writable(folder / _RECORDS)


@contextmanager
def holding_study_folder(folder: Path) -> Iterator[None]:
    (folder / _RECORDS).mkdir(parents=True, exist_ok=True)
    with unless_locked(folder / _RECORDS / _LOCK) as is_free:
        if not is_free:
            log.info("Waiting for another run of this study.")
    with FileLock(folder / _RECORDS / _LOCK):
        yield


class Builder:
    """For a system that has a command."""

    def __init__(self, study: Study, job: Job, threads: int) -> None:
        assert job.command
        self.study, self.job, self.command = study, job, job.command
        self.encoding = job.values.get("encoding", study.encoding)
        self._record_file = study.out / _RECORDS / f"{job.folder.name}.json"
        # Builds drop the test pairs from their training data, and may select data for the test source.
        tests = [given.value for given in study.tests.values()] if job.pair == study.pair else []
        self._arguments = self.command.arguments(
            job.values, pair=str(job.pair), out=job.folder, test=tests, score=False, threads=threads
        )

    def inputs(self, *, with_systems: bool = True) -> dict[str, Any]:
        """All that the system depends on, by key. Paths count by what they hold."""
        job = self.job
        inputs: dict[str, Any] = {"command": self.command.name, "pair": job.pair, _CODE: code_digest()}
        unbuilt = [] if with_systems else [str(self.study.jobs[name].folder) for name in job.needs]
        for name, (key, value) in job.options.items():
            role = self.command.options[name].role
            if role != "setting":
                with blaming(key, self.study.missing_data if key[0] == "data" else ""):
                    paths = [path for path in path_list(value) if path not in unbuilt]
                    value = [content_digest(path, role, job.pair, self.encoding) for path in paths]
            inputs[name] = value
        if tests := self._arguments.get("test"):
            inputs["test"] = [content_digest(test, "corpus", job.pair, self.encoding) for test in tests]
        return json.loads(json.dumps(inputs, default=str))

    def _record(self) -> _Record | None:
        with suppress(FileNotFoundError, ValidationError):
            return _Record.model_validate_json(self._record_file.read_bytes())
        return None

    def _folder(self, name: str) -> Path:
        _, _, part = name.partition("/")
        beside = self.study.out / "beside" / self.job.folder.name
        return beside / folder_name(part) if part else self.job.folder

    def _digest(self, name: str) -> str | None:
        with suppress(UserError):
            return content_digest(str(self._folder(name)), "system", self.job.pair, self.encoding)
        return None

    def why_stale(self) -> str:
        """Nothing, if the system is up to date. Those that it needs must be."""
        inputs = self.inputs()
        if not (record := self._record()):
            return "it is new"
        if changed := [key for key in inputs | record.inputs if inputs.get(key) != record.inputs.get(key)]:
            return f"{', '.join(changed)} changed"
        if self.job.name not in record.systems or any(
            self._digest(n) != d for n, d in record.systems.items()
        ):
            return "its folder is missing or was changed"
        return ""

    @property
    def was_built(self) -> bool:
        return self._record() is not None

    def systems(self) -> dict[str, Path]:
        """Of an up-to-date job: any teacher and baselines, and last its own system."""
        record = self._record()
        return {name: self._folder(name) for name in (record.systems if record else ())}

    def call_recipe(self) -> Any:
        return self.command.recipe(**self._arguments)

    def build(self) -> None:
        inputs, names = self.inputs(), []
        # What is trained along the way is in the cache, which may be pruned.
        for part, folder in getattr(self.call_recipe(), "other_systems", {}).items():
            names.append(name := f"{self.job.name}/{part}")
            with new_system_folder(self._folder(name)) as partial:
                shutil.copytree(folder, partial, dirs_exist_ok=True)
        systems = {name: self._digest(name) or "" for name in [*names, self.job.name]}
        with writing_text(self._record_file) as file:
            file.write(_Record(inputs=inputs, systems=systems).model_dump_json(indent=1))
