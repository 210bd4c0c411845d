"""Word alignment as a cached step, and as a whole job from text files."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hybridmt.align.aligner import ACCURATE, DENSE, MAX_TOKENS, AlignmentSettings, align_corpus, alignable
from hybridmt.align.links import format_links
from hybridmt.core.arrays import digest_arrays, load_struct, save_struct
from hybridmt.corpora.corpus import open_corpus
from hybridmt.runtime.files import PathName
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import log
from hybridmt.runtime.steps import StepCache, digest_json
from hybridmt.text.encoding import encode_texts
from hybridmt.text.languages import Pair
from hybridmt.text.ragged import Ragged
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import Vocabulary

_VERSION = 1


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
        links = align_corpus(
            source, target, threads, source_words=source_words, target_words=target_words, settings=settings
        )
        save_struct(folder, links)

    data = [digest_arrays(source, target), digest_json([source_words, target_words])]
    step = cache.run("align", _VERSION, {"data": data, **asdict(settings)}, work)
    return load_struct(step.folder, Ragged)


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
        if not with_tokens:
            return format_links(self.links)
        source = (" ".join(self.source_vocabulary.decode(row)) for row in self.source.rows())
        target = (" ".join(self.target_vocabulary.decode(row)) for row in self.target.rows())
        return map("\t".join, zip(source, target, format_links(self.links), strict=True))


def align(
    pair: str,
    train: PathName,
    *,
    tokenized: bool = False,
    settings: AlignmentSettings = ACCURATE,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> AlignedCorpus:
    """Align the words of the corpus `train`. No pair is dropped: an empty or overlong one has no links."""
    languages, threads = Pair.parse(pair), thread_count(threads)
    sides = open_corpus(os.fspath(train), languages, encoding).read()
    vocabularies = Vocabulary(), Vocabulary()
    tokenizers = [None if tokenized else Tokenizer(language) for language in languages]
    source, target = encode_texts(list(zip(sides, tokenizers, vocabularies, strict=True)), threads)
    del sides
    if skipped := np.count_nonzero(~alignable(source, target)):
        log.warning(
            f"No links for {skipped:,} of {source.row_count:,} pairs: "
            f"a side is empty or has more than {MAX_TOKENS} tokens."
        )
    links = align_step(StepCache(), source, target, *vocabularies, threads, settings)
    return AlignedCorpus(source, target, *vocabularies, links)
