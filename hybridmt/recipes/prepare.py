"""The first step of every build: raw corpora to clean, truecased word ids."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.core.arrays import load_struct, save_array
from hybridmt.core.manifest import DataRecord
from hybridmt.core.protocols import Source
from hybridmt.corpora.cleaning import LEAKED
from hybridmt.corpora.corpus import Corpus, digest_text_files, open_corpus
from hybridmt.corpora.holdout import hold_out, sample_rows
from hybridmt.corpora.symptoms import looks_lowercased, spread_sample, symptoms
from hybridmt.recipes.prepare_casing import Rows, clean, write_lm_text, write_source
from hybridmt.recipes.prepare_reading import Pairs, store_corpora, store_file, store_lines, tokenize_texts
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.memory import format_size, memory_budget, memory_reserve
from hybridmt.runtime.progress import log, progress
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.runtime.steps import StepCache
from hybridmt.systems.text_wrapper import TextWrapper
from hybridmt.text.detokenizer import STRAIGHT_QUOTES, quote_style
from hybridmt.text.languages import Pair
from hybridmt.text.masked_pairs import mask_pair, teaches_tags
from hybridmt.text.normalizing import normalize
from hybridmt.text.ragged import Ragged
from hybridmt.text.segments import MAX_TOKENS
from hybridmt.text.vocabulary import Vocabulary

_VERSION = 3
_REPORT = "report.json"
_BYTES_PER_PAIR = 120  # cleaning sorts the hashes of all pairs in memory


@dataclass(frozen=True)
class PreparedData:
    wrapper: TextWrapper
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary  # the words of `target`, then those that only `lm_text` has
    source: Ragged
    target: Ragged
    lm_text: Ragged
    dev_source: list[str]
    dev_reference: list[str]
    pairs_read: int
    dropped: dict[str, int]  # how many pairs, by reason
    records: list[DataRecord]
    seen: np.ndarray  # the sorted fingerprints of the source lines trained on
    kept: np.ndarray  # the numbers of those pairs, among all that were read

    def tuning_set(self) -> tuple[list[Source], list[list[str]]]:
        """The dev sentences as an engine gets them, and their references as it would have to write them."""
        wrapper = self.wrapper
        pairs = [
            mask_pair(*pair, reads_tags=wrapper.reads_tags)
            for pair in zip(self.dev_source, self.dev_reference, strict=True)
        ]
        sources, references = [], []
        for line, (_, reference) in zip(wrapper.prepare(pair[0] for pair in pairs), pairs, strict=True):
            if len(line.segments) == 1:  # a longer line is translated in parts, which have no references
                sources.append(line.segments[0])
                references.append(wrapper.target_tokens(reference))
        return sources, references


class _Arrays(NamedTuple):
    source_words: np.ndarray
    target_words: np.ndarray
    source: Ragged
    lm_text: Ragged  # starts with the target side
    seen: np.ndarray
    kept: np.ndarray


class _Settings(NamedTuple):
    pair: Pair
    dev_size: int
    max_length: int
    split_hyphens: bool
    seed: int | None  # only where it could matter


def prepare_data(
    cache: StepCache,
    pair: Pair,
    *,
    train: Sequence[str],
    dev: Sequence[str] = (),
    test: Sequence[str] = (),
    mono: Sequence[Path] = (),
    dev_size: int = 5000,
    max_length: int = MAX_TOKENS,
    split_hyphens: bool = True,
    seed: int = 1,
    encoding: str = "utf-8",
    threads: int = 1,
) -> PreparedData:
    """Read, tokenise, truecase and clean. `test` is read only to keep its pairs out of the training data."""
    specs = {"train": train, "dev": dev, "test": test}
    corpora = {role: [open_corpus(spec, pair, encoding) for spec in specs[role]] for role in specs}
    digests = {role: [corpus.digest() for corpus in corpora[role]] for role in corpora}
    digests["mono"] = [digest_text_files([path], encoding) for path in mono]
    names = {role: [corpus.name for corpus in corpora[role]] for role in ("train", "dev")}
    names["mono"] = [path.name for path in mono]
    sampled = sum(len(corpus.read()[0]) for corpus in corpora["dev"]) > dev_size
    settings = _Settings(pair, dev_size, max_length, split_hyphens, seed if sampled else None)

    def work(folder: Path) -> None:
        with progress("Preparing the text"), scratch_folder() as scratch:
            _prepare(folder, scratch, corpora, mono, encoding, settings, threads)

    folder = cache.run("prepare", _VERSION, digests | settings._asdict(), work).folder
    report = json.loads((folder / _REPORT).read_text(encoding="utf-8"))
    for role, number, warning in report["warnings"]:
        log.warning("%s %s", names[role][number], warning)
    if not dev:
        log.info("No --dev was given, so %d training pairs are held out for it.", len(report["dev"][0]))
    arrays = load_struct(folder, _Arrays)
    return PreparedData(
        wrapper=TextWrapper.load(folder, pair, report["text"]),
        source_vocabulary=Vocabulary.from_array(arrays.source_words),
        target_vocabulary=Vocabulary.from_array(arrays.target_words),
        source=arrays.source,
        target=arrays.lm_text.span(range(arrays.source.row_count)),
        lm_text=arrays.lm_text,
        dev_source=report["dev"][0],
        dev_reference=report["dev"][1],
        pairs_read=sum(report["lines"]["train"]),
        dropped=report["dropped"],
        records=[
            DataRecord(role=role, name=name, digest=digest, lines=lines)
            for role in names
            for name, digest, lines in zip(names[role], digests[role], report["lines"][role], strict=True)
        ],
        seen=arrays.seen,
        kept=arrays.kept,
    )


def _prepare(
    folder: Path,
    scratch: Path,
    corpora: dict[str, list[Corpus]],
    mono_files: Sequence[Path],
    encoding: str,
    settings: _Settings,
    threads: int,
) -> None:
    stored = {role: store_corpora(scratch, role, corpora[role]) for role in corpora}
    train, all_dev, test = (stored[role].whole for role in ("train", "dev", "test"))
    _require_memory(len(train.source))
    mono = [store_file(scratch, f"mono-{n}", path, encoding) for n, path in enumerate(mono_files)]
    if not corpora["dev"]:
        held_out = train.take(hold_out(*train, settings.dev_size))
        all_dev = Pairs(*(store_lines(scratch, f"held-out-{n}", side) for n, side in enumerate(held_out)))
    reads_tags = teaches_tags(train.source)
    text = tokenize_texts(
        scratch,
        [train, all_dev, test],
        mono,
        settings.pair,
        split_hyphens=settings.split_hyphens,
        reads_tags=reads_tags,
        threads=threads,
    )
    train_end, pairs_end = len(train.source), text.source.row_count
    rows = Rows(
        train=range(train_end),
        dev=range(train_end, train_end + len(all_dev.source)),
        held_out=range(train_end, pairs_end),
        mono=range(pairs_end, text.target.row_count),
    )
    cleaning = clean(text, rows, settings.max_length)
    dropped = cleaning.dropped
    if not corpora["dev"]:
        dropped = {("held out as dev or test data" if r == LEAKED else r): n for r, n in dropped.items()}
    if not len(cleaning.kept):
        reasons = "; ".join(f"{count} {reason}" for reason, count in dropped.items()) or "the files are empty"
        raise UserError(f"No training pair is left ({reasons}). Give more pairs, a sentence a line.")
    dev_source, dev_target = _choose_dev(all_dev, settings)
    if not dev_source:
        raise UserError("The dev data has no pair with text on both sides. Give --dev a few hundred pairs.")

    wrapper = TextWrapper(
        settings.pair,
        write_source(folder, text, cleaning),
        write_lm_text(folder, text, cleaning, rows, looks_lowercased(train.target)),
        split_hyphens=settings.split_hyphens,
        quotes=quote_style(dev_target) or quote_style(spread_sample(train.target, 5000)) or STRAIGHT_QUOTES,
        reads_tags=reads_tags,
    )
    wrapper.save(folder)
    save_array(folder / "seen.npy", np.sort(text.fingerprints[cleaning.kept]))
    save_array(folder / "kept.npy", cleaning.kept)
    parts = {role: stored[role].parts for role in stored}
    lines = {role: [len(part.source) for part in parts[role]] for role in parts}
    report = {
        "text": wrapper.settings,
        "dev": [dev_source, dev_target],
        "dropped": dropped,
        "lines": lines | {"mono": list(map(len, mono))},
        "warnings": list(_warnings(parts, mono, settings.pair)),
    }
    (folder / _REPORT).write_text(json.dumps(report), encoding="utf-8")


def _require_memory(pairs: int) -> None:
    if (needed := pairs * _BYTES_PER_PAIR) > memory_budget() + memory_reserve():
        raise UserError(
            f"Cleaning {pairs:,} pairs takes {format_size(needed)} of memory, more than this job has. "
            "Give more --memory, or --select fewer pairs."
        )


def _warnings(
    parts: dict[str, list[Pairs]], mono: Sequence[Sequence[str]], pair: Pair
) -> Iterator[tuple[str, int, str]]:
    """Corpora go by role and number, since the same data may come back under another name."""
    for role in ("train", "dev"):
        for number, part in enumerate(parts[role]):
            yield from ((role, number, warning) for warning in symptoms(*part, pair))
    for number, text in enumerate(mono):
        if looks_lowercased(text):
            yield (
                "mono",
                number,
                "looks lowercased, which will cost translations their capitals. Use raw text.",
            )


def _choose_dev(pooled: Pairs, settings: _Settings) -> tuple[list[str], list[str]]:
    whole = np.flatnonzero([all(map(normalize, pair)) for pair in zip(*pooled, strict=True)])
    return pooled.take(whole[sample_rows(len(whole), settings.dev_size, settings.seed or 0)])
