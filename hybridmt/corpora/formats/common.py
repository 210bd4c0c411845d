"""What the readers of all formats share."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import COMPRESSION_SUFFIX
from hybridmt.runtime.progress import log
from hybridmt.text.languages import Pair

Row = tuple[str, ...]  # a source, its translation, then any further references

PO_SUFFIXES = (".po", ".pot")
XLIFF_SUFFIXES = (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")

_SPACING = re.compile("[ \t\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")


@dataclass(frozen=True)
class Reading:
    """A file, and what is wanted from it."""

    path: Path
    pair: Pair
    encoding: str = "utf-8"  # unless the file declares its own
    choice: tuple[str, ...] = ()  # of `FILE:SOURCE,TARGET`: two columns, or two language tags
    is_glossary: bool = False
    _said: set[str] = field(default_factory=set)

    @property
    def languages(self) -> Pair:
        """For formats that label their text with languages."""
        return Pair(*self.choice) if self.choice else self.pair

    def say(self, message: str, level: int = logging.WARNING) -> None:
        """Log a message once, however often the file is read."""
        if message not in self._said:
            self._said.add(message)
            log.log(level, "%s", message)


class NoSuchText(UserError):
    """A file is sound, but has no pairs in these languages. In a folder, it is passed over."""


def other_languages(reading: Reading, found: object) -> NoSuchText:
    return NoSuchText(f"{reading.path} has no {reading.languages} text, only {found}. Check --pair.")


def format_suffix(path: Path) -> str:
    """`.tmx` for `memory.TMX.gz`."""
    return Path(COMPRESSION_SUFFIX.sub("", path.name)).suffix.lower()


def one_line(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return text.strip()
    return _SPACING.sub(" ", text).strip()
