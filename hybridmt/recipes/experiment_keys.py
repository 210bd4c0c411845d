"""Checking the keys and values of an experiment file. Every fault names its key."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from typing import Any, Literal, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from hybridmt.runtime.errors import UserError

Key = tuple[str, ...]

_ON_THE_COMMAND_LINE = "It changes no result, so give it to `hybridmt run` as --{}."
_ELSEWHERE = {  # what to say of a key that is known, in another place
    **{key: _ON_THE_COMMAND_LINE.format(key) for key in ("threads", "memory", "scheduler")},
    **dict.fromkeys(("title", "notes", "pair", "encoding", "out"), "It belongs above the first table."),
    **dict.fromkeys(("test", "tests"), "Test sets are the key test in [data]."),
}


class KeyFault(UserError):
    def __init__(self, key: Key, text: str) -> None:
        parts = (
            part if re.fullmatch(r"[\w-]+", part) else json.dumps(part, ensure_ascii=False) for part in key
        )
        super().__init__(f"key {'.'.join(parts)}: {text}")


@contextmanager
def blaming(key: Key, advice: str = "") -> Iterator[None]:
    """Put a user's mistake down to a key, unless it names one already."""
    try:
        yield
    except KeyFault:
        raise
    except UserError as error:
        raise KeyFault(key, " ".join([str(error), *advice.split()])) from error
    except ValidationError as error:
        raise KeyFault(key, f"{error.errors()[0]['msg']}.") from error
    except OSError as error:
        raise KeyFault(key, f"{error.filename}: {error.strerror}. Check the path.") from error


def near_miss(given: str, choices: Iterable[str]) -> str:
    """A question, or nothing if no choice is near."""
    by_spelling = {spelling(choice).casefold(): choice for choice in choices}
    found = get_close_matches(spelling(given).casefold(), by_spelling, n=1)
    return f"Did you mean {by_spelling[found[0]]}?" if found else ""


def suggestion(given: str, choices: Collection[str]) -> str:
    return near_miss(given, choices) or (f"Choose from {', '.join(choices)}." if choices else "Leave it out.")


def spelling(key: str) -> str:
    """Options are written with hyphens, and Python's names for them are taken too."""
    return key.replace("_", "-").removeprefix("--")


def table_at(key: Key, given: Any) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise KeyFault(key, f"It must be a table. Write [{'.'.join(key)}] on a line above its keys.")
    return given


def respelt(key: Key, given: Any) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, value in table_at(key, given).items():
        if spelling(name) in table:
            raise KeyFault((*key, name), f"It is the same as {spelling(name)}. Give one of them.")
        table[spelling(name)] = value
    return table


def require_known(key: Key, known: Collection[str], owner: str = "") -> None:
    if key[-1] not in known:
        advice = _ELSEWHERE.get(key[-1]) or suggestion(key[-1], known)
        raise KeyFault(key, f"{owner or 'This table'} has no such key. {advice}")


def known_keys(key: Key, given: Any, known: Collection[str]) -> dict[str, Any]:
    """A table whose keys are all among the known ones."""
    table = respelt(key, given)
    for name in table:
        require_known((*key, name), known, "" if key else "The file")
    return table


def types_within(hint: Any) -> list[Any]:
    """A type, and all that it is made of."""
    inner = () if get_origin(hint) is Literal else get_args(hint)
    return [hint, *(each for part in inner for each in types_within(part))]


def checked(key: Key, given: Any, hint: Any) -> Any:
    """The value as that type. One value stands for a list of one."""
    adapter, items = TypeAdapter(hint), given if isinstance(given, list) else [given]
    types = types_within(hint)
    if bool not in types and any(isinstance(item, bool) for item in items):  # it would pass for a number
        raise KeyFault(key, "It is no switch. Give it a value in place of true or false.")
    try:
        return adapter.validate_python(given)
    except ValidationError as error:
        fault = error.errors()[0]
    if fault["type"] in ("tuple_type", "list_type", "is_instance_of", "sequence_str") and items is not given:
        return checked(key, items, hint)
    choices = [str(choice) for each in types if get_origin(each) is Literal for choice in get_args(each)]
    shown = json.dumps(fault["input"], ensure_ascii=False, default=str)[:60]
    raise KeyFault(key, f"{fault['msg']}, not {shown}. {near_miss(str(fault['input']), choices)}".strip())


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key, and any other value is replaced."""
    result = dict(base)
    for name, value in changes.items():
        if name not in base:
            with suppress(StopIteration):
                name = next(other for other in base if spelling(other) == spelling(name))
        are_tables = isinstance(value, dict) and isinstance(base.get(name), dict)
        result[name] = merged(base[name], value) if are_tables else value
    return result


def lineage(key: Key, tables: Mapping[str, Any], name: str) -> list[str]:
    """The table `name` and those that it is `like`, the most distant first."""
    names = [name]
    while (like := table_at((*key, names[0]), tables[names[0]]).get("like")) is not None:
        place = (*key, names[0], "like")
        if checked(place, like, str) not in tables:
            raise KeyFault(place, f"{like} is not in [{key[-1]}]. {suggestion(like, tables)}")
        if like in names:
            raise KeyFault(place, f"{like} would be like itself. Take one like out.")
        names.insert(0, like)
    return names
