"""Choosing key phrases by the linear programme of Biçici (2019), Table 7.

    minimise    sum of x * (ALPHA * probability * length / (BETA * count) + 1),    0 <= x <= 1
    subject to  each sentence's chosen phrase lengths adding up to half of its length

The candidates, the estimate of their probability and the rounding of x are ours.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csc_array

from hybridmt.evaluation.keyphrases.matching import GAP
from hybridmt.evaluation.keyphrases.words import Span, function_words, gap_words, word_spans
from hybridmt.text.normalizing import normalize

LONGEST = 6
COVERAGE = 0.5
ALPHA, BETA = 1, 2


def extract_keyphrases(reference: Sequence[str], language: str) -> list[str]:
    """Few, frequent and improbable phrases that cover the reference, in order of first appearance."""
    candidates, costs, supply, lengths = build_programme(reference, language)
    if not candidates:
        return []
    # A sentence of little but function words gets all that its candidates can give.
    demand = np.minimum(COVERAGE * lengths, supply.sum(axis=1))
    chosen = _round(solve_programme(costs, supply, demand), costs, supply, demand)
    gaps = gap_words(language)
    return list(dict.fromkeys(_with_gaps(candidates[number], gaps) for number in chosen))


def build_programme(
    reference: Sequence[str], language: str
) -> tuple[list[str], np.ndarray, csc_array, np.ndarray]:
    """The candidates, their costs, the words that each gives each sentence, and the sentences' lengths."""
    lines = [normalize(line) for line in reference]
    spans = [word_spans(line, language) for line in lines]
    frequency = Counter(
        line[start:end].lower() for line, own in zip(lines, spans, strict=True) for start, end in own
    )
    total = frequency.total()
    log_probability = {word: math.log(count / total) for word, count in frequency.items()}
    gaps, trivial = gap_words(language), function_words(language)
    numbers: dict[str, int] = {}
    probabilities, sizes, rows, columns = [], [], [], []
    for row, line in enumerate(lines):
        for text, words in _candidates(line, spans[row], gaps, trivial):
            if text not in numbers:
                numbers[text] = len(numbers)
                # Per word: the plain product would leave long phrases closer than the solver can tell.
                probabilities.append(math.exp(sum(map(log_probability.__getitem__, words)) / len(words)))
                sizes.append(len(words))
            rows.append(row)
            columns.append(numbers[text])
    size, column = np.array(sizes, dtype=np.float64), np.array(columns, dtype=np.int64)
    costs = ALPHA * np.array(probabilities) * size / (BETA * np.bincount(column)) + 1
    supply = csc_array((size[column], (rows, column)), shape=(len(lines), len(numbers)))
    return list(numbers), costs, supply, np.array(list(map(len, spans)))


def _candidates(
    line: str, spans: Sequence[Span], gaps: frozenset[str], trivial: frozenset[str]
) -> Iterator[tuple[str, list[str]]]:
    """Each n-gram, with its lowercased words, that has content, no punctuation and no gap at an end."""
    words = [line[start:end].lower() for start, end in spans]
    has_content = [
        word not in trivial and not (len(word) <= 2 and word.islower() and not line[start:end].isupper())
        for word, (start, end) in zip(words, spans, strict=True)
    ]
    for first in range(len(words)):
        if words[first] in gaps:
            continue
        for last in range(first, min(first + LONGEST, len(words))):
            if last > first and line[spans[last - 1][1] : spans[last][0]].strip():
                break
            if words[last] not in gaps and any(has_content[first : last + 1]):
                yield line[spans[first][0] : spans[last][1]], words[first : last + 1]


def solve_programme(costs: np.ndarray, supply: csc_array, demand: np.ndarray) -> np.ndarray:
    """An optimal x."""
    useful = _undominated(costs, supply, demand)
    # Presolving gains nothing after that, and takes time quadratic in the length of a sentence.
    result = linprog(
        costs[useful],
        A_ub=-supply[:, useful],
        b_ub=-demand,
        bounds=(0, 1),
        method="highs",
        options={"presolve": False},
    )
    if not result.success:
        raise RuntimeError(f"The key-phrase programme has no solution: {result.message}")
    solution = np.zeros(len(costs))
    solution[useful] = result.x
    return solution


def _undominated(costs: np.ndarray, supply: csc_array, demand: np.ndarray) -> np.ndarray:
    """The candidates that an optimum may need.

    Most occur in one sentence only. Of those that give it equally many words, no more than the cheapest few
    that meet its demand can be of use.
    """
    in_one_sentence = np.diff(supply.indptr) == 1
    local = np.flatnonzero(in_one_sentence)
    sentence, words = supply.indices[supply.indptr[local]], supply.data[supply.indptr[local]]
    order = np.lexsort((costs[local], words, sentence))
    local, sentence, words = local[order], sentence[order], words[order]
    opens_group = (np.diff(sentence, prepend=-1) != 0) | (np.diff(words, prepend=-1) != 0)
    place = np.arange(len(local))
    cheaper = place - np.maximum.accumulate(np.where(opens_group, place, 0))
    return np.union1d(np.flatnonzero(~in_one_sentence), local[cheaper * words < demand[sentence]])


def _round(solution: np.ndarray, costs: np.ndarray, supply: csc_array, demand: np.ndarray) -> np.ndarray:
    """Round x up, then drop whichever phrases no sentence needs, the least chosen first."""
    chosen = solution > 1e-6
    spare = supply @ chosen.astype(np.float64) - demand
    numbers = np.flatnonzero(chosen)
    for number in numbers[np.lexsort((-costs[numbers], solution[numbers].round(6)))]:
        entries = slice(supply.indptr[number], supply.indptr[number + 1])
        sentences, words = supply.indices[entries], supply.data[entries]
        if (spare[sentences] >= words).all():
            spare[sentences] -= words
            chosen[number] = False
    return np.flatnonzero(chosen)


def _with_gaps(phrase: str, gaps: frozenset[str]) -> str:
    runs = groupby(phrase.split(), key=gaps.__contains__)
    return " ".join(GAP if is_gap else " ".join(words) for is_gap, words in runs)
