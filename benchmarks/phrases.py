"""Phrase and reordering tables from tokenised text and word links, beside Moses' extract and score."""

import sys
from pathlib import Path

import numpy as np

from benchmarks.measuring import Race, Setup, Table, run
from hybridmt.align.links import format_links, parse_links
from hybridmt.core.arrays import load_struct
from hybridmt.corpora.lines import read_lines
from hybridmt.corpora.ngrams import pack
from hybridmt.runtime.parallel import thread_count
from hybridmt.smt.phrases.settings import TableSettings
from hybridmt.smt.phrases.table import PhraseTable
from hybridmt.smt.phrases.training import train_phrase_table
from hybridmt.text.encoding import encode_lines
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary

_LANGUAGES = "de", "en"
_LINKS = "model/aligned.grow-diag-final-and"  # where train-model.perl looks for them
_TOLERANCE = 0.01  # of natural logs; Moses rounds its lexicon to 7 decimals
_TARGET = 10


def _write_inputs(corpus: Path, folder: Path) -> None:
    # Imported here, so that the timed process does not load them.
    from hybridmt.align.aligner import DENSE, align_corpus
    from hybridmt.moses.corpus_files import escaped_words, spell, write_lines
    from hybridmt.text.tokenizer import Tokenizer

    sides = []
    (folder / _LINKS).parent.mkdir(parents=True)
    for language in _LANGUAGES:
        lines, vocabulary = read_lines(corpus / f"train.{language}"), Vocabulary()
        sides.append(encode_lines(lines, Tokenizer(language), vocabulary))
        write_lines(folder / f"corpus.{language}", spell(sides[-1], escaped_words(vocabulary)))
    write_lines(
        folder / _LINKS, format_links(align_corpus(sides[0], sides[1], thread_count(), settings=DENSE))
    )


def _read_side(folder: Path, language: str, vocabulary: Vocabulary) -> Ragged:
    return encode_lines(read_lines(folder / f"corpus.{language}"), None, vocabulary)


def _train(folder: Path) -> None:
    """The timed work, in a process of its own."""
    source, target = (_read_side(folder, language, Vocabulary()) for language in _LANGUAGES)
    links = parse_links(read_lines(folder / _LINKS))
    train_phrase_table(
        source, target, links, folder / "table", folder / "lexicon", TableSettings(), thread_count()
    )


def _entries(table: PhraseTable) -> tuple[list[np.ndarray], np.ndarray]:
    """What must be equal in two tables, and what must be close."""
    pairs = table.pairs
    keys = pack(np.repeat(np.arange(len(table.offsets) - 1), np.diff(table.offsets)), pairs.targets)
    order = np.argsort(keys)
    links = table.link_sets.take(pairs.links[order])
    scores = np.column_stack([pairs.scores, table.reordering[pairs.reordering]])[order]
    return [table.sources.keys, table.targets.keys, keys[order], pairs.counts[order], *links], scores


def _difference(folder: Path, ours: PhraseTable) -> float:
    """The largest among the scores, once it is clear that pairs, counts and links are the same."""
    from hybridmt.moses.table_reader import read_tables

    vocabularies = Vocabulary(), Vocabulary()
    for language, vocabulary in zip(_LANGUAGES, vocabularies, strict=True):
        _read_side(folder, language, vocabulary)
    paths = folder / "model/phrase-table.gz", folder / "model/reordering-table.wbe-msd-bidirectional-fe.gz"
    theirs = read_tables(*paths, *vocabularies, spell=str)
    (exact, scores), (their_exact, their_scores) = _entries(ours), _entries(theirs)
    if not all(map(np.array_equal, exact, their_exact)):
        raise SystemExit("The pairs, counts or links differ from Moses'.")
    if (difference := float(np.abs(scores - their_scores).max())) > _TOLERANCE:
        raise SystemExit(f"A score differs from Moses' by {difference}.")
    return difference


def measure_phrases(setup: Setup) -> Table:
    """Multi30k. Both programs start from the same text files, and start-up counts."""
    folder = setup.scratch / "phrases"
    _write_inputs(setup.data / "multi30k", folder)
    command = sys.executable, "-m", "benchmarks.phrases", folder
    run(*command, environment={"HYBRIDMT_CACHE": folder / "cache"})  # compiles the kernels
    ours = run(*command, environment={"HYBRIDMT_CACHE": folder / "cache"})
    stored = load_struct(folder / "table", PhraseTable)
    pairs = f"{len(stored.pairs.targets):,}"
    table: Table = [
        ["Program", "Seconds", "Peak memory, MB", "Phrase pairs", "Largest difference in a log score"],
        ["hybridmt", *ours[:2], pairs, ""],
    ]
    if setup.moses:
        options = (
            "-f de -e en -first-step 4 -last-step 7 -alignment grow-diag-final-and "
            f"-reordering msd-bidirectional-fe -parallel -cores {thread_count()} -sort-buffer-size 2G"
        )
        script = setup.moses / "scripts/training/train-model.perl"
        paths = "-root-dir", folder, "-corpus", folder / "corpus"
        peer = run(script, *options.split(), *paths, environment={"LC_ALL": "C"})
        table.append(["train-model.perl, steps 4 to 7", *peer[:2], pairs, _difference(folder, stored)])
        work, quality = "Phrase and reordering tables", f"the same {pairs} pairs and scores"
        setup.races.append(
            Race(work, "Moses' extract and score", ours.seconds, peer.seconds, _TARGET, quality)
        )
    return table


if __name__ == "__main__":
    _train(Path(sys.argv[1]))
