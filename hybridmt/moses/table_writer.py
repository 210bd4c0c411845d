"""Writing phrase and reordering tables in Moses' text format."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from hybridmt.align.links import format_links, unpack_link
from hybridmt.moses.escaping import escape
from hybridmt.runtime.files import writing_text
from hybridmt.runtime.parallel import shard_ranges
from hybridmt.smt.features.word_classes import WordClasses
from hybridmt.smt.phrases.table import NO_REORDERING, PhraseTable
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary

_BATCH_PAIRS = 1 << 16


def write_tables(
    table: PhraseTable,
    source_vocabulary: Vocabulary,
    target_vocabulary: Vocabulary,
    phrase_path: Path,
    reordering_path: Path,
    factors: Iterable[WordClasses] = (),
) -> None:
    """Write both tables, compressed if their names say so. A source phrase's lines stand together.

    In the phrase table, each target word is followed by its token under each of `factors`: word|t7|s3t2.
    """
    named_factors = [(classes, ["|" + name for name in classes.vocabulary().words]) for classes in factors]
    pairs = table.pairs
    source_words, target_words = (list(map(escape, v.words)) for v in (source_vocabulary, target_vocabulary))
    sources = np.repeat(np.arange(len(table.offsets) - 1), np.diff(table.offsets))
    source_totals, target_totals = (
        np.bincount(sources, pairs.counts),
        np.bincount(pairs.targets, pairs.counts),
    )
    link_texts = list(format_links(_by_target(table.link_sets)))
    with writing_text(phrase_path) as phrase_file, writing_text(reordering_path) as reordering_file:
        for batch in shard_ranges(len(sources), _BATCH_PAIRS):
            rows = slice(batch.start, batch.stop)
            totals = [target_totals[pairs.targets[rows]], source_totals[sources[rows]], pairs.counts[rows]]
            targets = table.targets.spell(pairs.targets[rows])
            factored = [target_words[word] for word in targets.values.tolist()]
            for classes, names in named_factors:
                tokens = classes.encode_options(table, sources[rows], np.asarray(batch), targets)
                factored = list(map(str.__add__, factored, map(names.__getitem__, tokens.values.tolist())))
            for source, target, factored_target, scores, links, counts, reordering_row, reordering in zip(
                _phrases(table.sources.spell(sources[rows]), source_words),
                _phrases(targets, target_words),
                (" ".join(factored[start:end]) for start, end in pairwise(targets.offsets.tolist())),
                _numbers(np.exp(pairs.scores[rows], dtype=np.float64)),
                pairs.links[rows].tolist(),
                _numbers(np.column_stack(totals)),
                pairs.reordering[rows].tolist(),
                _numbers(np.exp(table.reordering[pairs.reordering[rows]], dtype=np.float64)),
                strict=True,
            ):
                fields = source, factored_target, scores, link_texts[links], counts, "|||\n"
                phrase_file.write(" ||| ".join(fields))
                if reordering_row != NO_REORDERING:
                    reordering_file.write(f"{source} ||| {target} ||| {reordering}\n")


def _by_target(link_sets: Ragged) -> Ragged:
    rows = np.repeat(np.arange(link_sets.row_count), link_sets.lengths())
    return Ragged(link_sets.values[np.lexsort((*unpack_link(link_sets.values), rows))], link_sets.offsets)


def _phrases(phrases: Ragged, words: list[str]) -> Iterator[str]:
    return (" ".join([words[word] for word in phrase]) for phrase in phrases.rows())


def _numbers(rows: np.ndarray) -> Iterator[str]:
    template = " ".join(["%g"] * rows.shape[1])
    return (template % tuple(row) for row in rows.tolist())
