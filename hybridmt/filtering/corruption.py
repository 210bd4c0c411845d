"""Noise made from good pairs, for the judge to learn what a bad pair looks like."""

import random
from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array

from hybridmt.filtering.surface import Lines, is_unspaced, words_of
from hybridmt.text.vocabulary import Vocabulary

_Spoiler = Callable[[Sequence[str], int, random.Random], str]


def _units(line: str) -> tuple[list[str], str]:
    """The words and what joins them; the characters, in a script without spaces."""
    return (list(line), "") if is_unspaced(line) else (line.split(), " ")


def _stretch(units: list[str], size: int, chance: random.Random) -> slice:
    """Half of them lie at the end, and a sixth at the start."""
    room = max(len(units) - size, 0)
    start = chance.choices([room, 0, chance.randint(0, room)], [3, 1, 2])[0]
    return slice(start, start + size)


def _some(units: list[str], chance: random.Random) -> int:
    return max(round(len(units) * chance.uniform(0.25, 0.6)), 2)


def _foreign_stretch(lines: Sequence[str], size: int, chance: random.Random) -> list[str]:
    other = _units(chance.choice(lines))[0]
    return other[_stretch(other, size, chance)]


def _added(lines: Sequence[str], row: int, chance: random.Random) -> str:
    units, joiner = _units(lines[row])
    units[_stretch(units, 0, chance)] = _foreign_stretch(lines, _some(units, chance), chance)
    return joiner.join(units)


def _cut(lines: Sequence[str], row: int, chance: random.Random) -> str:
    units, joiner = _units(lines[row])
    del units[_stretch(units, min(_some(units, chance), len(units) - 1), chance)]
    return joiner.join(units)


def _replaced(lines: Sequence[str], row: int, chance: random.Random) -> str:
    units, joiner = _units(lines[row])
    size = _some(units, chance)
    units[_stretch(units, size, chance)] = _foreign_stretch(lines, size, chance)
    return joiner.join(units)


def _tidied(spoilt: str, original: str) -> str:
    """With the original's first capital and last mark, so that these alone do not give the noise away."""
    spoilt = spoilt.replace(original[-1] + " ", " ") if not original[-1].isalnum() else spoilt
    if original[0].isupper():
        spoilt = spoilt[:1].upper() + spoilt[1:]
    return spoilt + original[-1] if spoilt[-1:].isalnum() and not original[-1].isalnum() else spoilt


def _spoil(lines: Sequence[str], spoiler: _Spoiler, chance: random.Random) -> list[str]:
    spoilt = (spoiler(lines, row, chance) for row in range(len(lines)))
    return [_tidied(*both) if chance.random() < 0.6 else both[0] for both in zip(spoilt, lines, strict=True)]


def _most_alike(lines: Sequence[str]) -> np.ndarray:
    """For each line, the other one that shares most of its rarer words."""
    vocabulary = Vocabulary()
    cells = sorted({(row, vocabulary.add(word)) for row, line in enumerate(lines) for word in words_of(line)})
    rows, words = np.array(cells, dtype=np.int64).reshape(-1, 2).T
    weights = np.sqrt(np.log((len(lines) + 1) / np.bincount(words)[words]))
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    vectors = csr_array((weights, (rows, words)), shape=(len(lines), len(vocabulary)))
    similarity = (vectors @ vectors.T).toarray()
    similarity[similarity > 0.9] = -1  # itself, or as good as itself
    return similarity.argmax(axis=1)


def of_like_length(lines: Sequence[str]) -> np.ndarray:
    """For each line, another of about its length, by chance."""
    lengths = np.array([len(line) for line in lines])
    order = np.argsort(lengths + np.random.default_rng(0).random(len(lines)), kind="stable")
    others = np.empty_like(order)
    others[order] = np.roll(order, 1)
    return others


def make_noise(good: Lines) -> dict[str, Lines]:
    """Each kind of noise, with a bad pair for each good one. The lines must not be empty."""
    chance = random.Random(0)
    source, target = good
    noise = {
        "unrelated": Lines(source, good.take(of_like_length(target)).target),
        "same topic": Lines(source, good.take(_most_alike(target)).target),
    }
    for name, spoiler in (("added", _added), ("cut", _cut), ("replaced", _replaced)):
        noise[f"source {name}"] = Lines(_spoil(source, spoiler, chance), target)
        noise[f"target {name}"] = Lines(source, _spoil(target, spoiler, chance))
    return noise
