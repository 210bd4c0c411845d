"""TOML files that users write."""

import tomllib
from pathlib import Path
from typing import Any

from hybridmt.runtime.errors import UserError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8, as TOML must be. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        remedy = "Write paths with /" if "\\" in str(error) or "hex" in str(error) else "Correct that line"
        raise UserError(f"{path} is not valid TOML: {error}. {remedy}.") from error
