"""Filling the untranslated units of a PO or XLIFF file with a system's translations."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from hybridmt.corpora.formats.common import PO_SUFFIXES, XLIFF_SUFFIXES, format_suffix
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName, check_outputs, writing_bytes

if TYPE_CHECKING:
    from hybridmt.core.protocols import System
    from hybridmt.recipes.fill_texts import Filling


def can_fill(path: Path) -> bool:
    """Whether a file is PO or XLIFF, and not lines of text. Plain text costs no import of a reader."""
    if format_suffix(path) != ".xml":
        return format_suffix(path) in (*PO_SUFFIXES, *XLIFF_SUFFIXES)
    from hybridmt.corpora.bilingual import xml_kind

    return xml_kind(path) == "xliff"


def fill_file(system: System, source: PathName, output: PathName, *, encoding: str = "utf-8") -> Filling:
    """Copy the PO or XLIFF file `source` to `output`, with its untranslated units translated.

    Those units are marked as needing review, and all else stays as it was. A file in other languages than
    the system's is refused. `encoding` is for a PO file that declares none.
    """
    from hybridmt.corpora.corpus import require_file
    from hybridmt.recipes.fill_po import fill_po
    from hybridmt.recipes.fill_xliff import fill_xliff

    source, output = Path(source), Path(output)
    require_file(source, "Check the path.")
    if not can_fill(source):
        raise UserError(f"{source} cannot be filled. Give a .po, .pot, .xlf or .xliff file.")
    check_outputs([output], [source])
    is_po = format_suffix(source) in PO_SUFFIXES
    data, filling = fill_po(system, source, encoding) if is_po else fill_xliff(system, source)
    with writing_bytes(output) as file:
        file.write(data)
    return filling
