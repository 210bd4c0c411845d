"""Files that hold both languages: which reader a file needs."""

from collections.abc import Callable, Iterator
from pathlib import Path

from hybridmt.corpora.formats.common import (
    PO_SUFFIXES,
    XLIFF_SUFFIXES,
    NoSuchText,
    Reading,
    Row,
    format_suffix,
)
from hybridmt.corpora.formats.po import read_po
from hybridmt.corpora.formats.tables import read_table
from hybridmt.corpora.formats.tmx import read_tbx, read_tmx
from hybridmt.corpora.formats.wmt import read_wmt_xml
from hybridmt.corpora.formats.xliff import read_xliff
from hybridmt.corpora.formats.xml import root_name
from hybridmt.corpora.lines import MAX_LINE_BYTES
from hybridmt.runtime.errors import UserError

TABLE_SUFFIXES = (".tsv", ".csv", ".tab")
XML_SUFFIXES = (*XLIFF_SUFFIXES, ".tmx", ".tbx", ".xml")
BILINGUAL_SUFFIXES = (*TABLE_SUFFIXES, *PO_SUFFIXES, *XML_SUFFIXES)

_BY_ROOT: dict[str, Callable[[Reading], Iterator[Row]]] = {
    "tmx": read_tmx,
    "xliff": read_xliff,
    "dataset": read_wmt_xml,
    "martif": read_tbx,
    "tbx": read_tbx,
}


def bilingual_file(spec: str) -> tuple[Path, tuple[str, ...]] | None:
    """The file that `spec` means, if it is of a bilingual kind, and the choice in `FILE:SOURCE,TARGET`."""
    name, _, after = spec.rpartition(":")
    choice = tuple(part.strip() for part in after.split(","))
    for path, chosen in [(Path(spec).expanduser(), ()), (Path(name).expanduser(), choice)]:
        if format_suffix(path) in (*BILINGUAL_SUFFIXES, ".txt") and path.exists() and not path.is_dir():
            if chosen and (len(set(chosen)) != 2 or len(chosen) != 2):
                raise UserError(f"{spec} does not name two columns or languages. Write {name}:SOURCE,TARGET.")
            return path, chosen
    return None


def holds_both_languages(path: Path) -> bool:
    """Whether a file cannot be one side of a corpus. A table can: it may have a single column."""
    suffix = format_suffix(path)
    return suffix in (*PO_SUFFIXES, *XML_SUFFIXES) and (suffix != ".xml" or xml_kind(path) in _BY_ROOT)


def xml_kind(path: Path) -> str:
    """The first element of a file named `.xml`, which may also be no more than lines with tags in them."""
    try:
        return root_name(path) if format_suffix(path) == ".xml" and path.is_file() else ""
    except UserError:
        return ""


def _any_rows(reading: Reading) -> Iterator[Row]:
    suffix = format_suffix(reading.path)
    if suffix in PO_SUFFIXES:
        return read_po(reading)
    if suffix not in XML_SUFFIXES:
        return read_table(reading)
    root = root_name(reading.path)
    if root not in _BY_ROOT:
        raise NoSuchText(f"{reading.path} starts with <{root}>. Give TMX, XLIFF, TBX or WMT's XML.")
    return _BY_ROOT[root](reading)


def read_rows(reading: Reading) -> Iterator[Row]:
    """A file's real pairs, each on one line."""
    count = 0
    for row in _any_rows(reading):
        if row[0] and row[1]:
            count += 1
            if max(map(len, row)) > MAX_LINE_BYTES:
                raise UserError(
                    f"{reading.path}, pair {count}, is longer than 1 MB. Split it into sentences."
                )
            yield row
    if not count:
        raise NoSuchText(f"{reading.path} has no finished {reading.pair} translation. Check the file.")
