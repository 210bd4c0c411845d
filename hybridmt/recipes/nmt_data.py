"""The text that neural systems train on, cleaned as for every other build."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.core.manifest import DataRecord
from hybridmt.corpora.corpus import open_corpus
from hybridmt.nmt.batches import Examples, longer_sides
from hybridmt.nmt.subwords import BACK_TRANSLATED, Subwords
from hybridmt.recipes.prepare import prepare_data
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import log
from hybridmt.runtime.steps import StepCache, digest_json
from hybridmt.systems.piece_wrapper import protect
from hybridmt.text.languages import Pair
from hybridmt.text.normalizing import normalize
from hybridmt.text.vocabulary import PLACEHOLDERS

_COPY_LESSON_SHARE = 0.02


@dataclass(frozen=True)
class Part:
    """Normalised sentence pairs with one role in training."""

    source: list[str]
    target: list[str]
    records: list[DataRecord]
    repeats: int = 1  # in an epoch
    is_noisy: bool = False
    is_back_translated: bool = False

    def take(self, rows: np.ndarray) -> "Part":
        source, target = ([side[row] for row in rows.tolist()] for side in (self.source, self.target))
        return replace(self, source=source, target=target)

    def reversed(self) -> "Part":
        return replace(self, source=self.target, target=self.source)

    def digest(self) -> str:
        return digest_json(vars(self) | {"records": [record.model_dump() for record in self.records]})


class Reading(NamedTuple):
    train: Part
    dev: Part
    pairs_read: int
    dropped: dict[str, int]


def read_corpora(
    cache: StepCache,
    pair: Pair,
    train: Sequence[str],
    dev: Sequence[str],
    test: Sequence[str],
    encoding: str,
    threads: int,
) -> Reading:
    data = prepare_data(cache, pair, train=train, dev=dev, test=test, encoding=encoding, threads=threads)
    sides = zip(*(open_corpus(spec, pair, encoding).read() for spec in train), strict=True)
    source, target = (list(map(normalize, chain.from_iterable(side))) for side in sides)
    records = {role: [record for record in data.records if record.role == role] for role in ("train", "dev")}
    return Reading(
        Part(source, target, records["train"]).take(data.kept),
        Part(list(map(normalize, data.dev_source)), data.dev_reference, records["dev"]),
        data.pairs_read,
        data.dropped,
    )


def as_corpus(cache: StepCache, pair: Pair, part: Part, encoding: str = "utf-8") -> str:
    """The prefix of files that hold these pairs, for the steps that take a corpus."""

    def work(folder: Path) -> None:
        for language, lines in zip(pair, (part.source, part.target), strict=True):
            (folder / f"dev.{language}").write_bytes(
                "".join(line + "\n" for line in lines).encode(encoding, "replace")
            )

    return str(
        cache.run("text", 1, {"pair": pair, "text": part.digest(), "encoding": encoding}, work).folder / "dev"
    )


class Encoded(NamedTuple):
    """Each array has an entry for each example."""

    examples: Examples
    repeats: np.ndarray
    is_noisy: np.ndarray


def encode_parts(parts: Sequence[Part], subwords: Subwords, most_pieces: int, threads: int) -> Encoded:
    sources: list[list[int]] = []
    targets: list[list[int]] = []
    lessons = random.Random(0)
    for part in parts:
        pairs = [_with_placeholders(*pair, lessons) for pair in zip(part.source, part.target, strict=True)]
        tag = [BACK_TRANSLATED] if part.is_back_translated else []
        sources += [tag + row for row in subwords.encode((source for source, _ in pairs), threads)]
        targets += subwords.encode((target for _, target in pairs), threads)
    examples = Examples.from_pieces(sources, targets)
    rows = np.flatnonzero(longer_sides(examples) <= most_pieces + 1)
    if not len(rows):
        raise UserError(f"No training pair has at most {most_pieces} pieces a side. Give a sentence a line.")
    if len(rows) < len(sources):
        log.info("Left out %d pairs of over %d pieces on a side.", len(sources) - len(rows), most_pieces)
    owners = np.repeat(np.arange(len(parts)), [len(part.source) for part in parts])[rows]
    repeats, is_noisy = (
        np.array([part.repeats for part in parts]),
        np.array([part.is_noisy for part in parts]),
    )
    return Encoded(examples.take(rows), repeats[owners], is_noisy[owners])


def _with_placeholders(source: str, target: str, lessons: random.Random) -> tuple[str, str]:
    """Protect addresses as `translate` will. A few other pairs get placeholders, to teach copying them."""
    protected, originals = protect(source)
    if originals and all(original in target for original in originals.values()):
        for placeholder, original in originals.items():
            target = target.replace(original, placeholder, 1)
        return protected, target
    if lessons.random() >= _COPY_LESSON_SHARE:
        return source, target
    sides = source.split(), target.split()
    shared = [word for word in sides[0] if word in sides[1] and (len(word) > 3 or word.isdecimal())]
    for placeholder in PLACEHOLDERS[: 1 + int(lessons.expovariate(1))]:
        word, at_start = shared.pop(0) if shared else None, lessons.random() < 0.5
        for words in sides:
            if word in words:
                words[words.index(word)] = placeholder
            else:
                words.insert(0 if at_start else len(words), placeholder)
    return " ".join(sides[0]), " ".join(sides[1])
