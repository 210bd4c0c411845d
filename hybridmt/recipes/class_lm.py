"""Training the n-gram models over word classes as cached steps."""

import math
from collections.abc import Iterator, Sequence
from itertools import starmap
from pathlib import Path

import numpy as np

from hybridmt.core.arrays import digest_arrays, release, save_struct
from hybridmt.lm.classes import cluster_words
from hybridmt.lm.estimation import estimate_into
from hybridmt.recipes.smt_steps import Build
from hybridmt.runtime.parallel import shard_ranges
from hybridmt.runtime.steps import Step
from hybridmt.smt.features.word_classes import CLASS_LM, CLASSES, PAIR_LM, UNLINKED, WordClasses
from hybridmt.text.ragged import Ragged

ORDERS = {CLASS_LM: 4, PAIR_LM: 3}
# Larger texts are sampled, which bounds time and memory. So few classes are well known by then.
_CLUSTERED_WORDS, _COUNTED_WORDS = 5_000_000, 16_000_000
_RUN_SENTENCES = 256
_VERSION = 1


def class_lm_step(build: Build, name: str) -> Step:
    """Leaves the model in the subfolder `name`. That of the target alone learns from `--mono` too."""
    data = build.data
    texts = (data.target, data.source, build.links) if name == PAIR_LM else (data.lm_text,)

    def work(folder: Path) -> None:
        classes = (
            _pair_classes(data.source, data.target) if name == PAIR_LM else _target_classes(data.lm_text)
        )
        tokens = Ragged.concatenate(starmap(classes.encode, _spread_runs(texts, _COUNTED_WORDS)))
        estimate_into(folder / name, tokens, ORDERS[name], build.threads)
        save_struct(folder / name / CLASSES, classes)

    return build.cache.run(name, _VERSION, {"data": digest_arrays(*texts), "order": ORDERS[name]}, work)


def _target_classes(text: Ragged) -> WordClasses:
    """More text can tell more classes apart: 100 for 360,000 words, and 340 for 4 million."""
    sample = _sample(text)
    return WordClasses(
        np.empty(0, dtype=np.int32), cluster_words(sample, math.isqrt(len(sample.values)) // 6)
    )


def _pair_classes(source: Ragged, target: Ragged) -> WordClasses:
    """Pairs are many, so each side has fewer classes: 50 for 360,000 words, and 90 for 4 million."""
    count = round(2 * min(len(target.values), _CLUSTERED_WORDS) ** 0.25)
    classes = WordClasses(cluster_words(_sample(source), count), cluster_words(_sample(target), count))
    classes.source[UNLINKED] = count + 1
    return classes


def _sample(text: Ragged) -> Ragged:
    return Ragged.concatenate(run for (run,) in _spread_runs([text], _CLUSTERED_WORDS))


def _spread_runs(texts: Sequence[Ragged], words: int) -> Iterator[list[Ragged]]:
    """The same runs of rows from all over each text, with about so many words of the first; or all rows."""
    runs = shard_ranges(texts[0].row_count, _RUN_SENTENCES)
    count = math.ceil(len(runs) * words / max(len(texts[0].values), words))
    for number in range(count):
        rows = np.asarray(runs[number * len(runs) // count])
        yield [text.take(rows) for text in texts]
        release(*texts)
