"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hybridmt.runtime.errors import UserError

if TYPE_CHECKING:
    from pydantic import BaseModel

Settings = TypeVar("Settings", bound="BaseModel")

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
GLOSSARY = click.Path(dir_okay=False, path_type=Path)  # not checked here: it may be FILE:SOURCE,TARGET
FILE_OR_STDIN = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
FILE_OR_STDOUT = click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path)

pair = click.option("--pair", required=True, metavar="SRC-TGT", help="The languages, such as de-en.")
threads = click.option("--threads", type=click.IntRange(min=1), help="Cores to use.  [default: all]")
memory = click.option(
    "--memory",
    metavar="SIZE",
    help="Stay within this much memory, such as 6G, by spilling to disk.  [default: 75% of what is free]",
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Send the heavy work to this Dask scheduler's workers."
)
seed = click.option("--seed", type=click.IntRange(min=0), default=1, help="Fixes every random choice.")
encoding = click.option("--encoding", default="utf-8", help="The encoding of the text files read.")
tokenized = click.option("--tokenized", is_flag=True, help="The text is tokenised: only split it at spaces.")


def settings_from(kind: type[Settings], values: dict[str, Any]) -> Settings:
    """Take the options that belong to a pydantic model out of `values`. A wrong one is named as an option."""
    from pydantic import ValidationError

    given = {name: values.pop(name) for name in kind.model_fields if name in values}
    try:
        return kind.model_validate({name: value for name, value in given.items() if value not in (None, ())})
    except ValidationError as error:
        fault = error.errors()[0]
        option = next(
            p.opts[0] for p in click.get_current_context().command.params if p.name == fault["loc"][0]
        )
        raise UserError(f"{option}: {fault['msg']}.") from error
