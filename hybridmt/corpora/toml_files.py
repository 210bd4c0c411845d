"""TOML files that users write."""

import re
import tomllib
from pathlib import Path
from typing import Any

from hybridmt.runtime.errors import UserError

_REMEDIES = {  # by what the faulty line holds
    r"[^\S \t\r]|[\u200b\ufeff]": "Replace that line's no-break or invisible space by a plain one",
    r"[=\[,]\s*[“”„‘’]": "Use straight quotes",
    r"=\s*(?:True|False|TRUE|FALSE|yes|no)\s*(?:#|$)": "Write true or false",
    r"^[^\"']*=\s*\[?[^\W\d][^\"']*$": "Put text in quotes",
}


def _remedy(error: Exception, text: str) -> str:
    if "\\" in str(error) or "hex" in str(error):
        return "Write paths with /"
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1][:1000] if place and "Cannot" not in str(error) else ""
    return next((remedy for sign, remedy in _REMEDIES.items() if re.search(sign, line)), "Correct that line")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8, as TOML must be. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}. {_remedy(error, text)}.") from error
