"""Corpora as selection reads them: a pool that streams, and a text to adapt to that needs no reference."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hybridmt.corpora.bilingual import TABLE_SUFFIXES, bilingual_file, holds_both_languages
from hybridmt.corpora.corpus import (
    Corpus,
    LineFiles,
    corpus_files,
    files_by_language,
    only_file,
    open_corpus,
    require_file,
)
from hybridmt.corpora.formats.cells import has_columns
from hybridmt.corpora.formats.common import format_suffix
from hybridmt.corpora.lines import read_lines, require_equal_lengths
from hybridmt.corpora.outputs import read_segments
from hybridmt.corpora.suites import Suite, find_suite
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import COMPRESSION_SUFFIX
from hybridmt.runtime.parallel import thread_map
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.selection.spans import Span, file_spans, line_count, line_spans
from hybridmt.selection.workers import Workers
from hybridmt.text.languages import Pair
from hybridmt.text.normalizing import normalize

# Less text does not repay the start of a process. Tokenising holds the GIL, and little else does.
_SPAWN_BYTES, _SPAWN_RAW_BYTES = 100_000_000, 8_000_000
_PACKING = 3


class SourceText(NamedTuple):
    lines: list[str]
    paths: list[Path]  # the corpus's files, read or not


def _is_bilingual(spec: str, pair: Pair, encoding: str) -> bool:
    """Here, a `.txt` file is a table only with `:SOURCE,TARGET`, and a table of one column is plain text."""
    if not (found := bilingual_file(spec)):
        return False
    path, choice = found
    require_file(path, "Check the path.")
    if choice or holds_both_languages(path):
        return True
    return format_suffix(path) in TABLE_SUFFIXES and has_columns(path, pair, encoding)


def source_files(spec: str, pair: Pair, encoding: str) -> list[Path]:
    """The source file that `spec` means and any beside it, which need not exist.

    None for a name, a folder or a bilingual file.
    """
    path = Path(spec.removesuffix(".")).expanduser()
    sources, targets = files_by_language(path, pair)
    if sources:
        return [only_file(path, pair.source, sources), *targets]
    if _is_bilingual(spec, pair, encoding):
        return []
    cuts = [(spec[:at], spec[at + 1 :]) for at, character in enumerate(spec) if character == ","]
    for names in [(spec,), *cuts]:
        paths = [Path(name.strip()).expanduser() for name in names]
        if paths[0].exists() and not paths[0].is_dir():
            require_file(paths[0], "Check the path.")
            return paths
    return []


def read_source(spec: str, pair: Pair, encoding: str) -> SourceText:
    """The source side of a corpus, or one plain file. No reference is opened."""
    paths = source_files(spec, pair, encoding)
    suite = find_suite(spec, pair, encoding) if not paths or paths[0].suffix == ".toml" else None
    if paths and not suite:
        if COMPRESSION_SUFFIX.sub("", paths[0].name).lower().endswith(f".{pair.target.lower()}"):
            raise UserError(
                f"{paths[0]} is named as {pair.target} text. Give the {pair.source} text to translate."
            )
        text = SourceText(read_segments(paths[0], encoding), paths)
    else:
        corpus = suite or open_corpus(spec, pair, encoding)
        if isinstance(corpus, Suite):
            lines = corpus.source()
        elif isinstance(corpus, LineFiles):
            lines = list(read_lines(corpus.paths[0], corpus.encoding))
        else:  # one file holds both sides
            lines = corpus.read()[0]
        text = SourceText(lines, corpus_files([corpus]))
    if not any(map(normalize, text.lines)):
        raise UserError(f"{spec} has no source text. Give the sentences that are to be translated.")
    return text


@contextmanager
def workplace(paths: Sequence[Path], tokenized: bool, threads: int) -> Iterator[tuple[Path, Workers]]:
    """A scratch folder, and workers that suit the size of these files."""
    for path in paths:
        if not path.is_dir():
            require_file(path, "Check the path.")
    size = sum(
        path.stat().st_size * (_PACKING if COMPRESSION_SUFFIX.search(path.name) else 1) for path in paths
    )
    with (
        scratch_folder() as scratch,
        Workers(threads, spawn=size > (_SPAWN_BYTES if tokenized else _SPAWN_RAW_BYTES)) as workers,
    ):
        yield scratch, workers


def pair_spans(corpora: Sequence[Corpus], scratch: Path, threads: int) -> tuple[list[Span], list[Span]]:
    """Both sides of the corpora, one after another, in runs of lines that correspond."""
    sources: list[Span] = []
    targets: list[Span] = []
    for corpus in corpora:
        if isinstance(corpus, LineFiles):
            cut = partial(file_spans, encoding=corpus.encoding, scratch=scratch)
            source, target = thread_map(cut, corpus.paths[:2], threads)
            require_equal_lengths(corpus.paths[0], line_count(source), corpus.paths[1], line_count(target))
        else:
            source, target = (line_spans((pair[side] for pair in corpus.pairs()), scratch) for side in (0, 1))
        sources += source
        targets += target
    return sources, targets


def mono_spans(paths: Sequence[Path], encoding: str, scratch: Path) -> list[Span]:
    return [span for path in paths for span in file_spans(path, encoding, scratch)]
