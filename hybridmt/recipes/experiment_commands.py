"""The commands that a study can run. Their keys are read off the recipes, so a new option is a new key."""

import inspect
import os
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_origin, get_type_hints

from pydantic import BaseModel

from hybridmt.recipes.experiment_keys import spelling, types_within

Role = Literal["setting", "corpus", "source text", "system", "moses.ini", "model", "installation", "file"]

_SET_BY_THE_STUDY = {"pair", "out", "test", "score", "threads", "memory", "scheduler"}
_OPTION_NAMES = {"start": "from", "lambdas": "lambda", "escaped": "escape"}  # where Python's differ
_ROLES: dict[str, Role] = {  # of the parameters that take paths; any other is a file or a folder
    **dict.fromkeys(("train", "dev", "clean", "noisy"), "corpus"),
    **dict.fromkeys(("start", "teacher", "systems"), "system"),
    "adapt_to": "source text",
    "ini": "moses.ini",
    "model": "model",
    "moses": "installation",
}


class Option(NamedTuple):
    place: tuple[str, ...]  # the recipe's parameter, and then any fields of its settings
    hint: Any
    role: Role
    is_required: bool

    @property
    def is_switch(self) -> bool:
        return bool in types_within(self.hint)

    @property
    def takes_several(self) -> bool:
        return any(get_origin(each) in (Sequence, tuple, list) for each in types_within(self.hint))


def _settings_class(name: str, hint: Any) -> type[BaseModel] | None:
    if name == "search":  # `smt import` takes only those fields that are given
        return pkgutil.resolve_name("hybridmt.smt.decoder.settings:SearchSettings")
    classes = (each for each in types_within(hint) if isinstance(each, type) and not get_origin(each))
    return next((each for each in classes if issubclass(each, BaseModel)), None)


def _options(place: tuple[str, ...], hint: Any, is_required: bool) -> Iterator[Option]:
    if settings := _settings_class(place[-1], hint):
        for name, field in settings.model_fields.items():
            limited = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
            yield from _options((*place, name), limited, field.is_required())
    else:
        is_path = any(each is Path or get_origin(each) is os.PathLike for each in types_within(hint))
        yield Option(place, hint, _ROLES.get(place[-1], "file") if is_path else "setting", is_required)


@dataclass(frozen=True)
class Command:
    name: str
    recipe_name: str
    needs: tuple[str, ...] = ()  # though the recipe would fall back on the bundled sample
    can_rehearse: bool = True  # whether all of its work is in steps, or in writing the system

    @property
    def recipe(self) -> Callable[..., Any]:
        """Imported late, since some bring torch."""
        return pkgutil.resolve_name(f"hybridmt.recipes.{self.recipe_name}")

    @cached_property
    def _parameters(self) -> dict[str, tuple[Any, bool]]:
        """Each one's type, and whether it must be given."""
        hints, parameters = get_type_hints(self.recipe), inspect.signature(self.recipe).parameters
        return {name: (hints[name], each.default is each.empty) for name, each in parameters.items()}

    @cached_property
    def options(self) -> dict[str, Option]:
        """By key."""
        return {
            _OPTION_NAMES.get(option.place[-1], spelling(option.place[-1])): option
            for name, parameter in self._parameters.items()
            if name not in _SET_BY_THE_STUDY
            for option in _options((name,), *parameter)
        }

    def arguments(self, values: Mapping[str, Any], **from_study: Any) -> dict[str, Any]:
        """The recipe's, for these keys' values. Making its settings checks that they fit together."""
        arguments = {name: value for name, value in from_study.items() if name in self._parameters}
        for key, value in values.items():
            *outer, field = self.options[key].place
            table = arguments
            for name in outer:
                table = table.setdefault(name, {})
            table[field] = value
        for name, value in arguments.items():
            if name != "search" and (settings := _settings_class(name, self._parameters[name][0])):
                arguments[name] = settings.model_validate(value)
        return arguments


COMMANDS = {
    command.name: command
    for command in (
        Command("smt build", "smt_build:build_smt", needs=("train",)),
        Command("smt import", "smt_import:import_smt"),
        Command("nmt train", "nmt_train:train_nmt"),
        Command("nmt distill", "distill:distill", needs=("clean", "noisy")),
        Command("nmt import", "nmt_import:import_model", can_rehearse=False),
        Command("combine", "combine:combine_systems"),
    )
}
