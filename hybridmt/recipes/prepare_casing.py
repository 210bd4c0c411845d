"""The later passes of `prepare`: from each side's raw ids to its stored, truecased text."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hybridmt.core.arrays import save_array
from hybridmt.core.stored_rows import RaggedWriter, row_blocks
from hybridmt.corpora.cleaning import Cleaning, Sketch, clean_pairs, sketch, without_rows
from hybridmt.recipes.prepare_reading import Tokenized
from hybridmt.text.casing import Truecaser
from hybridmt.text.encoding import Renumbering
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary


class Rows(NamedTuple):
    """Where the parts of a tokenised text lie."""

    train: range
    dev: range
    held_out: range  # dev and test
    mono: range  # on the target side only


def _sketch(text: Ragged, rows: range) -> Sketch:
    return sketch(row_blocks(text, rows))


def clean(text: Tokenized, rows: Rows, max_length: int) -> Cleaning:
    pairs = range(rows.held_out.stop)
    return clean_pairs(_sketch(text.source, pairs), _sketch(text.target, pairs), len(rows.train), max_length)


def write_source(folder: Path, text: Tokenized, cleaning: Cleaning) -> Truecaser:
    casing = Truecaser.learn(row_blocks(text.source, cleaning.kept), text.source_words)
    blocks = (
        casing.truecase_text(block, text.source_words, source=True)
        for block in row_blocks(text.source, cleaning.kept)
    )
    return casing.limited_to(write_text(folder, "source", "source_words", blocks, text.source_words))


def write_lm_text(
    folder: Path, text: Tokenized, cleaning: Cleaning, rows: Rows, lowercased: bool
) -> Truecaser:
    """The kept targets, the other good targets, then the monolingual lines."""
    target, words = text.target, text.target_words
    references = _sketch(target, rows.held_out).hashes

    def from_mono() -> Iterator[Ragged]:
        return (without_rows(block, references) for block in row_blocks(target, rows.mono))

    recase: Callable[[Ragged], Ragged] = lambda block: block  # noqa: E731
    if lowercased:
        cased = chain(row_blocks(target, rows.dev), from_mono())
        recase = Truecaser.learn(cased, words, first_words=False).recaser(words)

    def blocks() -> Iterator[Ragged]:
        from_pairs = chain(row_blocks(target, cleaning.kept), row_blocks(target, cleaning.target_only))
        return chain(map(recase, from_pairs), from_mono())

    casing = Truecaser.learn(blocks(), words)
    write_text(folder, "lm_text", "target_words", (casing.truecase_text(b, words) for b in blocks()), words)
    return casing


def write_text(
    folder: Path, name: str, words_name: str, blocks: Iterable[Ragged], vocabulary: Vocabulary
) -> Vocabulary:
    """Store a text with a vocabulary of just its words."""
    renumbering = Renumbering(vocabulary)
    with RaggedWriter(folder, name) as writer:
        for block in blocks:
            writer.append(renumbering.apply(block))
    save_array(folder / f"{words_name}.npy", renumbering.vocabulary.to_array())
    return renumbering.vocabulary
