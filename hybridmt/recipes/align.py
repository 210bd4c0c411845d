"""Word alignment as a cached step, and as a whole job from text files."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from hybridmt.align.aligner import ACCURATE, DENSE, MAX_TOKENS, AlignmentSettings, alignable, link_blocks
from hybridmt.align.links import format_links
from hybridmt.core.arrays import digest_arrays, load_array, load_struct, save_array
from hybridmt.core.stored_rows import RaggedWriter, row_blocks
from hybridmt.corpora.corpus import Corpus, open_corpus
from hybridmt.recipes.prepare_reading import store_corpora
from hybridmt.recipes.stored_text import StoredText, encode_stored
from hybridmt.runtime.files import PathName
from hybridmt.runtime.memory import limited_memory
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import log
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.runtime.shards import scheduled_by
from hybridmt.runtime.steps import StepCache, digest_json
from hybridmt.text.languages import Pair
from hybridmt.text.ragged import Ragged
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import Vocabulary

_VERSION = 2
_LINKS = "links"
_SIDES = ("source", "target")


def align_step(
    cache: StepCache,
    source: Ragged,
    target: Ragged,
    source_vocabulary: Vocabulary,
    target_vocabulary: Vocabulary,
    threads: int,
    settings: AlignmentSettings = DENSE,
) -> Ragged:
    """The links of each pair, as `align_corpus` gives them."""
    # Words that only other text added to a vocabulary must not change the step's key.
    source_words = source_vocabulary.words[: source.values.max(initial=0) + 1]
    target_words = target_vocabulary.words[: target.values.max(initial=0) + 1]

    def work(folder: Path) -> None:
        with RaggedWriter(folder, _LINKS) as links:
            for block in link_blocks(source, target, threads, (source_words, target_words), settings):
                links.append(block)

    data = [digest_arrays(source, target), digest_json([source_words, target_words])]
    step = cache.run("align", _VERSION, {"data": data, **asdict(settings)}, work)
    return load_struct(step.folder, Ragged, f"{_LINKS}.")


@dataclass(frozen=True)
class AlignedCorpus:
    """Every pair of a corpus, in order: its tokens as ids, and the links between their positions."""

    source: Ragged
    target: Ragged
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    links: Ragged

    def lines(self, with_tokens: bool = False) -> Iterator[str]:
        """Each pair's `i-j` links; `with_tokens` gives source tokens, target tokens and links, with tabs."""
        links = chain.from_iterable(map(format_links, row_blocks(self.links)))
        if not with_tokens:
            return links
        sides = _spelt(self.source, self.source_vocabulary), _spelt(self.target, self.target_vocabulary)
        return map("\t".join, zip(*sides, links, strict=True))


def _spelt(text: Ragged, vocabulary: Vocabulary) -> Iterator[str]:
    return (" ".join(vocabulary.decode(row)) for block in row_blocks(text) for row in block.rows())


def _tokens_step(
    cache: StepCache, corpus: Corpus, languages: Pair, tokenized: bool, threads: int
) -> tuple[list[Ragged], list[Vocabulary]]:
    """Each side's ids, and its words."""

    def work(folder: Path) -> None:
        with scratch_folder() as scratch:
            texts = {
                name: StoredText([lines], None if tokenized else Tokenizer(language), Vocabulary())
                for name, lines, language in zip(
                    _SIDES, store_corpora(scratch, "pairs", [corpus]).whole, languages, strict=True
                )
            }
            encode_stored(folder, texts, threads)
        for name, text in texts.items():
            save_array(folder / f"{name}.words.npy", text.vocabulary.to_array())

    inputs = {"corpus": corpus.digest(), "pair": languages, "tokenized": tokenized}
    folder = cache.run("tokens", 1, inputs, work).folder
    return (
        [load_struct(folder, Ragged, f"{name}.") for name in _SIDES],
        [Vocabulary.from_array(load_array(folder / f"{name}.words.npy")) for name in _SIDES],
    )


def align(
    pair: str,
    train: PathName,
    *,
    tokenized: bool = False,
    settings: AlignmentSettings = ACCURATE,
    encoding: str = "utf-8",
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
) -> AlignedCorpus:
    """Align the words of the corpus `train`. No pair is dropped: an empty or overlong one has no links.

    `memory` is a size such as "6G" to stay within, and `scheduler` the address of a Dask scheduler whose
    workers take the shards. Neither changes the links.
    """
    cache, languages, threads = StepCache(), Pair.parse(pair), thread_count(threads)
    corpus = open_corpus(os.fspath(train), languages, encoding)
    with limited_memory(memory), scheduled_by(scheduler):
        (source, target), (source_words, target_words) = _tokens_step(
            cache, corpus, languages, tokenized, threads
        )
        if skipped := np.count_nonzero(~alignable(source, target)):
            log.warning(
                f"No links for {skipped:,} of {source.row_count:,} pairs: "
                f"a side is empty or has more than {MAX_TOKENS} tokens."
            )
        links = align_step(cache, source, target, source_words, target_words, threads, settings)
    return AlignedCorpus(source, target, source_words, target_words, links)
