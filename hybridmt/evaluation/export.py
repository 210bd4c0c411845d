"""Results for scripts and spreadsheets."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_FORMULA_OPENERS = ("=", "+", "-", "@")


def _cells(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, Mapping):
            yield from _cells(value, f"{prefix}{key}.")
            continue
        if isinstance(value, list):
            value = " ".join(value)
        if isinstance(value, str) and value.lstrip().startswith(_FORMULA_OPENERS):
            value = "'" + value  # or a spreadsheet would run it
        yield prefix + key, value


def to_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """A line for each row. Nested values get dotted column names, such as `signatures.bleu`."""
    flat = [dict(_cells(row)) for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(column for row in flat for column in row)))
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()
