"""Quick rules. One that is sure rejects a pair; a lesser sign only costs it points."""

import numpy as np

from hybridmt.align.aligner import MAX_TOKENS
from hybridmt.filtering.language import wrong_language
from hybridmt.filtering.surface import Lines, Surface

_COPY_SHARE = 0.9
_LEAST_RATIO = 2.5
_CLEAN_QUANTILE = 0.999
_MOST_CLEAN_REJECTED = 0.02  # beyond this, a rule does not suit the languages or the kind of text
_ENOUGH_WORDS = 5


def _copied_share(surface: Surface) -> np.ndarray:
    """Of the letters of the side that has least of its own."""
    return (1 - surface.own_letters / np.maximum(surface.letters, 1)).max(axis=0)


def _is_copy(surface: Surface) -> np.ndarray:
    return surface.own_letters.sum(axis=0) <= (1 - _COPY_SHARE) * surface.letters.sum(axis=0)


def _numbers_disagree(surface: Surface) -> np.ndarray:
    """One or two numbers can differ in a good translation: 17.30 Uhr is 5 pm, and units get converted."""
    return ((surface.own_numbers >= 3) & (surface.own_numbers == surface.numbers)).all(axis=0)


def _is_lopsided(clean: Surface, noisy: Surface) -> np.ndarray:
    usual = np.median(clean.log_ratio())
    limit = max(np.quantile(np.abs(clean.log_ratio() - usual), _CLEAN_QUANTILE), np.log(_LEAST_RATIO))
    return np.abs(noisy.log_ratio() - usual) > limit


def _is_repeat(surface: Surface) -> np.ndarray:
    repeated = np.ones(surface.line.shape[1], dtype=bool)
    repeated[np.unique(3 * surface.line[0] + surface.line[1], return_index=True)[1]] = False
    return repeated


def apply_rules(
    clean: Lines, clean_surface: Surface, noisy: Lines, surface: Surface, threads: int
) -> dict[str, np.ndarray]:
    """By reason, the noisy rows that no earlier rule rejected. `clean` shows what is normal."""
    faults = {
        "empty on one side or both": surface.characters.min(axis=0) == 0,
        "no words, only numbers, signs or addresses": surface.words.min(axis=0) == 0,
        f"longer than {MAX_TOKENS} words": surface.words.max(axis=0) > MAX_TOKENS,
    }
    if np.median(_copied_share(clean_surface)) < 0.5:  # two varieties of one language do share their words
        faults["one side copies the other"] = _is_copy(surface)
    if _numbers_disagree(clean_surface).mean() <= _MOST_CLEAN_REJECTED:
        faults["the numbers disagree"] = _numbers_disagree(surface)
    faults["one side is far too long for the other"] = _is_lopsided(clean_surface, surface)
    faults["wrong language"] = wrong_language(clean, noisy, threads)
    faults["duplicate of an earlier pair"] = _is_repeat(surface)
    rejected, passes = {}, np.ones(len(noisy.source), dtype=bool)
    for reason, faulty in faults.items():
        if (faulty & passes).any():
            rejected[reason] = np.flatnonzero(faulty & passes)
        passes &= ~faulty
    return rejected


def penalties(clean: Surface, noisy: Surface) -> np.ndarray:
    """Log odds to take off for the marks of crawled junk, which align well and teach nothing."""
    shortness = np.maximum(1 - noisy.words.max(axis=0) / _ENOUGH_WORDS, 0)
    signs = 1 - noisy.letters.sum(axis=0) / np.maximum(noisy.characters.sum(axis=0), 1)
    copied = _copied_share(noisy) - np.median(_copied_share(clean))
    # A number on one side alone may be spelt out on the other.
    conflicts = np.minimum(noisy.own_numbers.min(axis=0), 2) / np.sqrt(
        np.maximum(noisy.numbers.min(axis=0), 1)
    )
    return (
        8 * shortness
        + 15 * np.maximum(signs - 0.35, 0)
        + 15 * np.maximum(copied - 0.35, 0)
        + 2 * conflicts
        + 1.5 * np.minimum(noisy.separators.max(axis=0), 3)
        + (1 - noisy.ends_sentence.max(axis=0)) * clean.ends_sentence.max(axis=0).mean()
        + 1.5 * np.log(np.maximum(_template_uses(noisy) / 2, 1))
    )


def _template_uses(surface: Surface) -> np.ndarray:
    """How many distinct pairs share a side's words: boilerplate recurs, with other numbers or partners."""
    distinct, uses = ~_is_repeat(surface), []
    for side in surface.template:
        group = np.unique(side, return_inverse=True)[1]
        uses.append(np.bincount(group[distinct], minlength=len(side))[group])
    return np.maximum(*uses)
