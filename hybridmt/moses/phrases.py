"""Drivers for Moses' phrase extraction and scoring."""

import shutil
from pathlib import Path

from hybridmt.align.links import format_links
from hybridmt.corpora.ngrams import unpack
from hybridmt.moses.corpus_files import escaped_words, spell, write_lines
from hybridmt.moses.runner import OUT, Job
from hybridmt.moses.workplace import Workplace
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import writing_bytes
from hybridmt.runtime.parallel import shard_ranges
from hybridmt.smt.phrases.lexicon import NULL, LinkCounts
from hybridmt.smt.phrases.shards import shards_of
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary

PROGRAMS = ("extract", "sort", "score", "consolidate", "lexical-reordering-score")
PHRASE_TABLE, REORDERING_TABLE = "phrase-table.gz", "reordering.gz"

_SORT_MEMORY = "1G"  # for each of up to three at once
_REORDERING_SMOOTHING = "0.5"


def train_tables(
    place: Workplace,
    sides: tuple[Ragged, Ragged],
    vocabularies: tuple[Vocabulary, Vocabulary],
    links: Ragged,
    max_length: int,
) -> int:
    """Leaves PHRASE_TABLE and REORDERING_TABLE, and returns the number of phrase pairs."""
    words = [escaped_words(vocabulary) for vocabulary in vocabularies]
    parts = _extract(place, sides, words, links, max_length)
    _write_lexicons(place.folder, sides, words, links)
    direct = [
        _sort([f"{part}" for part in parts], "direct"),
        Job("score", _outputs("direct", "direct.lex", "direct.half"), makes=["direct.half"]),
    ]
    inverse = [
        _sort([f"{part}.inv" for part in parts], "inverse"),
        Job("score", [*_outputs("inverse", "inverse.lex", "inverse.scored"), "--Inverse"]),
        _sort(["inverse.scored"], "inverse.half"),
    ]
    scoring = [f"{OUT}/orientations", _REORDERING_SMOOTHING, f"{OUT}/reordering"]
    scoring += ["--model", "wbe msd wbe-msd-bidirectional-fe"]
    reordering = [
        _sort([f"{part}.o" for part in parts], "orientations"),
        Job("lexical-reordering-score", scoring, makes=["reorderingwbe-msd-bidirectional-fe.gz"]),
    ]
    place.run(inverse, direct, reordering)
    (place.folder / reordering[-1].makes[0]).rename(place.folder / REORDERING_TABLE)
    place.keep_only("*.half", REORDERING_TABLE)
    place.run([Job("consolidate", _outputs("direct.half", "inverse.half", "table"), makes=["table"])])

    pairs = _count_lines(place.folder / "table")
    if pairs != _count_lines(place.folder / "direct.half"):
        raise UserError("consolidate left the phrase table unfinished. Is the disk full?")
    with (place.folder / "table").open("rb") as table, writing_bytes(place.folder / PHRASE_TABLE) as packed:
        shutil.copyfileobj(table, packed)  # several times faster than consolidate's own compression
    place.keep_only(PHRASE_TABLE, REORDERING_TABLE)
    return pairs


def _outputs(*names: str) -> list[str]:
    return [f"{OUT}/{name}" for name in names]


def _sort(names: list[str], result: str) -> Job:
    return Job("sort", ["-S", _SORT_MEMORY, "-T", OUT, "-o", *_outputs(result, *names)], makes=[result])


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def _extract(
    place: Workplace, sides: tuple[Ragged, Ragged], words: list[list[str]], links: Ragged, max_length: int
) -> list[str]:
    """The names of the parts. They are sorted together, so their number changes nothing."""
    jobs = {}
    for rows in shard_ranges(links.row_count, -(-links.row_count // place.threads)):
        part = f"part{rows.start}"
        write_lines(place.folder / f"{part}.source", spell(sides[0].span(rows), words[0]))
        write_lines(place.folder / f"{part}.target", spell(sides[1].span(rows), words[1]))
        write_lines(place.folder / f"{part}.links", format_links(links.span(rows)))
        files = _outputs(f"{part}.target", f"{part}.source", f"{part}.links", part)
        jobs[part] = [Job("extract", [*files, max_length, "orientation", "--model", "wbe-msd"])]
    place.run(*jobs.values())
    if not any((place.folder / part).stat().st_size for part in jobs):
        raise UserError("No phrase pair could be extracted. Check that the two sides are translations.")
    return list(jobs)


def _write_lexicons(
    folder: Path, sides: tuple[Ragged, Ragged], words: list[list[str]], links: Ragged
) -> None:
    """A line is a word, the word that it is conditioned on, and its probability."""
    lexicon = LinkCounts(shards_of(*sides, links)).lexicon()
    source, target = (
        ["NULL" if word == NULL else spellings[word] for word in ids.tolist()]
        for ids, spellings in zip(unpack(lexicon.keys), words, strict=True)
    )
    line = "{} {} {:.7g}".format
    write_lines(folder / "direct.lex", map(line, target, source, lexicon.target_given_source.tolist()))
    write_lines(folder / "inverse.lex", map(line, source, target, lexicon.source_given_target.tolist()))
