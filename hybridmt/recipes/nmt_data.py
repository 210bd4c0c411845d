"""The text that neural systems train on, cleaned as for every other build."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.core.manifest import DataRecord
from hybridmt.corpora.corpus import open_corpus
from hybridmt.recipes.prepare import prepare_data
from hybridmt.runtime.steps import StepCache, digest_json
from hybridmt.text.languages import Pair
from hybridmt.text.normalizing import normalize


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


def as_corpus(cache: StepCache, pair: Pair, part: Part, name: str, encoding: str) -> str:
    """The prefix of files that hold these pairs, for the steps that take a corpus."""

    def work(folder: Path) -> None:
        for language, lines in zip(pair, (part.source, part.target), strict=True):
            text = "".join(line + "\n" for line in lines)
            (folder / f"{name}.{language}").write_bytes(text.encode(encoding, "replace"))

    inputs = {"pair": pair, "text": part.digest(), "name": name, "encoding": encoding}
    return str(cache.run("text", 1, inputs, work).folder / name)
