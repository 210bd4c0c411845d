"""An evolutionary search for the parameters under which a selection covers most of a dev reference."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hybridmt.corpora.ngrams import MISSING, find_sorted
from hybridmt.runtime.progress import progress
from hybridmt.selection.parfda import Index, pick_from_shard
from hybridmt.selection.settings import Parameters, Plan
from hybridmt.selection.words import Text, all_words
from hybridmt.selection.workers import Workers
from hybridmt.text.ragged import Ragged

# For each parameter: the lowest value tried, the highest, and the size of the first mutations.
_SPACE = {
    "idf_exponent": (0, 8, 0.7),
    "ngram_exponent": (-6, 4, 0.7),
    "decay": (0.05, 1, 0.2),
    "decay_exponent": (0, 5, 0.5),
    "length_exponent": (0, 2, 0.15),
    "target_decay": (0, 8, 0.6),
}
_GENERATION, _PARENTS, _COOLING = 8, 3, 0.92


class Trial(NamedTuple):
    parameters: Parameters
    coverage: float  # of the reference's distinct bigrams


def _bigrams(words: Ragged) -> np.ndarray:
    """As 64-bit keys, from the 32 bits of each word that an index keeps."""
    codes = words.values.astype(np.int64) & 0xFFFFFFFF
    is_first = np.zeros(len(codes) + 1, dtype=bool)
    is_first[words.offsets] = True
    return (codes[:-1] << 32 | codes[1:])[~is_first[1:-1]]


def _try(index: Index, plan: Plan, wanted: np.ndarray, parameters: Parameters) -> Trial:
    covered = np.zeros(len(wanted), dtype=bool)
    for shard in range(index.shards):
        targets = pick_from_shard(index, replace(plan, parameters=parameters), shard)[1]
        covered |= find_sorted(np.sort(_bigrams(targets)), wanted) != MISSING
    return Trial(parameters, np.count_nonzero(covered) / max(len(wanted), 1))


def _offspring(parents: Sequence[Trial], reach: float, random: np.random.Generator) -> Parameters:
    changes = {}
    for name, (low, high, size) in _SPACE.items():
        centre = np.mean([getattr(parent.parameters, name) for parent in parents])
        changes[name] = round(float(np.clip(random.normal(centre, reach * size), low, high)), 2)
    return replace(parents[0].parameters, **changes)  # type: ignore[arg-type]


def search_parameters(
    index: Index, reference: Sequence[Text], plan: Plan, trials: int, workers: Workers
) -> list[Trial]:
    """All trials, best first, starting from the plan's parameters. `index` is matched to the dev source."""
    wanted = np.unique(_bigrams(all_words(reference)))
    attempt, random = partial(_try, index, plan, wanted), np.random.default_rng(plan.seed)
    done = list(workers.map(attempt, [plan.parameters], index.shard_bytes))
    with progress("Searching for parameters", trials - 1) as advance:
        while len(done) < trials:
            reach = _COOLING ** (len(done) // _GENERATION)
            size = min(_GENERATION, trials - len(done))
            offspring = [_offspring(done[:_PARENTS], reach, random) for _ in range(size)]
            done += workers.map(attempt, offspring, index.shard_bytes)
            done.sort(key=lambda trial: -trial.coverage)
            advance(size)
    return done
