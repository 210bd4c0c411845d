"""The first step of every build: raw corpora to clean, truecased word ids."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.core.arrays import load_struct, save_struct
from hybridmt.core.manifest import DataRecord
from hybridmt.core.protocols import Source
from hybridmt.corpora.cleaning import LEAKED, clean_pairs, without_rows
from hybridmt.corpora.corpus import Corpus, digest_text_files, open_corpus
from hybridmt.corpora.fingerprints import fingerprints
from hybridmt.corpora.holdout import hold_out, sample_rows
from hybridmt.corpora.lines import read_lines
from hybridmt.corpora.symptoms import looks_lowercased, spread_sample, symptoms
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import log, progress
from hybridmt.runtime.steps import StepCache
from hybridmt.systems.text_wrapper import TextWrapper
from hybridmt.text.casing import Truecaser
from hybridmt.text.detokenizer import STRAIGHT_QUOTES, quote_style
from hybridmt.text.encoding import encode_texts, renumber
from hybridmt.text.languages import Pair
from hybridmt.text.masked_pairs import mask_pair, mask_text, teaches_tags
from hybridmt.text.normalizing import normalize
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.segments import MAX_TOKENS
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import Vocabulary

_VERSION = 3
_REPORT = "report.json"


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

    @property
    def corpus_offsets(self) -> np.ndarray:
        """The rows `offsets[n]:offsets[n + 1]` of `source` and `target` come from training corpus `n`."""
        return np.searchsorted(self.kept, offsets_of([r.lines for r in self.records if r.role == "train"]))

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


class _Pairs(NamedTuple):
    source: list[str]
    target: list[str]

    def take(self, rows: np.ndarray) -> "_Pairs":
        return _Pairs(*([side[at] for at in rows.tolist()] for side in self))

    def masked(self, reads_tags: bool) -> "_Pairs":
        pairs = [mask_pair(*pair, reads_tags=reads_tags) for pair in zip(*self, strict=True)]
        return _Pairs([source for source, _ in pairs], [target for _, target in pairs])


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
        with progress("Preparing the text"):
            _prepare(folder, corpora, [list(read_lines(path, encoding)) for path in mono], settings, threads)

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
    folder: Path, corpora: dict[str, list[Corpus]], mono: list[list[str]], settings: _Settings, threads: int
) -> None:
    parts = {role: [_Pairs(*corpus.read()) for corpus in corpora[role]] for role in corpora}
    train, all_dev, test = (_pool(parts[role]) for role in ("train", "dev", "test"))
    if not corpora["dev"]:
        all_dev = train.take(hold_out(*train, settings.dev_size))
    dev = _choose_dev(all_dev, settings)
    reads_tags = teaches_tags(train.source)
    arrays, casings, dropped = _encode(train, all_dev, test, mono, settings, reads_tags, threads)
    if not corpora["dev"]:
        dropped = {("held out as dev or test data" if r == LEAKED else r): n for r, n in dropped.items()}
    if not arrays.source.row_count:
        reasons = "; ".join(f"{count} {reason}" for reason, count in dropped.items()) or "the files are empty"
        raise UserError(f"No training pair is left ({reasons}). Give more pairs, a sentence a line.")
    if not dev.source:
        raise UserError("The dev data has no pair with text on both sides. Give --dev a few hundred pairs.")
    quotes = quote_style(dev.target) or quote_style(spread_sample(train.target, 5000)) or STRAIGHT_QUOTES
    wrapper = TextWrapper(
        settings.pair, *casings, split_hyphens=settings.split_hyphens, quotes=quotes, reads_tags=reads_tags
    )
    wrapper.save(folder)
    save_struct(folder, arrays)
    lines = {role: [len(part.source) for part in parts[role]] for role in parts}
    report = {
        "text": wrapper.settings,
        "dev": dev,
        "dropped": dropped,
        "lines": lines | {"mono": [len(text) for text in mono]},
        "warnings": list(_warnings(parts, mono, settings.pair)),
    }
    (folder / _REPORT).write_text(json.dumps(report), encoding="utf-8")


def _warnings(
    parts: dict[str, list[_Pairs]], mono: list[list[str]], pair: Pair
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


def _pool(parts: Sequence[_Pairs]) -> _Pairs:
    return _Pairs(*(list(chain.from_iterable(part[side] for part in parts)) for side in (0, 1)))


def _choose_dev(pooled: _Pairs, settings: _Settings) -> _Pairs:
    whole = pooled.take(np.flatnonzero([all(map(normalize, pair)) for pair in zip(*pooled, strict=True)]))
    return whole.take(sample_rows(len(whole.source), settings.dev_size, settings.seed or 0))


def _encode(
    train: _Pairs,
    dev: _Pairs,
    test: _Pairs,
    mono: list[list[str]],
    settings: _Settings,
    reads_tags: bool,
    threads: int,
) -> tuple[_Arrays, tuple[Truecaser, Truecaser], dict[str, int]]:
    """Each side is one text here, in the order train, dev, test and, on the target side, mono."""
    source_words, target_words = Vocabulary(), Vocabulary()
    tokenizers = [Tokenizer(language, settings.split_hyphens) for language in settings.pair]
    pairs = _pool([train, dev, test]).masked(reads_tags)
    mono_lines = (mask_text(line, reads_tags=reads_tags) for line in chain(*mono))
    texts = [
        (iter(pairs.source), tokenizers[0], source_words),
        (chain(pairs.target, mono_lines), tokenizers[1], target_words),
    ]
    source, target = encode_texts(texts, threads)
    train_end, pairs_end = len(train.source), source.row_count
    cleaning = clean_pairs(source, target.span(range(pairs_end)), train_end, settings.max_length)

    source = source.take(cleaning.kept)
    source_casing = Truecaser.learn(source, source_words)
    source = source_casing.truecase_text(source, source_words, source=True)
    source, source_words = renumber(source, source_words)

    from_pairs = target.take(np.concatenate([cleaning.kept, cleaning.target_only]))
    from_mono = without_rows(
        target.span(range(pairs_end, target.row_count)), target.span(range(train_end, pairs_end))
    )
    if looks_lowercased(train.target):
        cased = Ragged.concatenate([target.span(range(train_end, train_end + len(dev.target))), from_mono])
        casing = Truecaser.learn(cased, target_words, first_words=False)
        from_pairs = casing.recase_text(from_pairs, target_words)
    lm_text = Ragged.concatenate([from_pairs, from_mono])
    target_casing = Truecaser.learn(lm_text, target_words)
    lm_text, target_words = renumber(target_casing.truecase_text(lm_text, target_words), target_words)

    seen = np.sort(fingerprints(train.source)[cleaning.kept])
    arrays = _Arrays(source_words.to_array(), target_words.to_array(), source, lm_text, seen, cleaning.kept)
    return arrays, (source_casing.limited_to(source_words), target_casing), cleaning.dropped
