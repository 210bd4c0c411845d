"""What a phrase-based engine gets in place of a word that it does not know, and would only copy."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hybridmt.core.arrays import load_array, save_array
from hybridmt.runtime.errors import UserError
from hybridmt.text.casing import Truecaser
from hybridmt.text.names import COMPANY_FORMS, TITLES, name_features, name_log_odds, tells_against_names
from hybridmt.text.numbers import names_something, with_target_marks
from hybridmt.text.spacing import is_unspaced
from hybridmt.text.word_parts import COMMON, LONGEST_ENDING, Change, WordParts

_LESSONS, _COUNTS = "back-off.json", "source-counts.npy"
RARE = 5
# A reading may cost this much a letter, and more the surer it is that the word is no name.
_LETTER_COST, _LETTER_COST_PER_ODDS, _SUREST = 0.7, 0.1, 5.0
_NAME_ODDS = -1.5  # a translated name is worse than a copied word


class Lessons(BaseModel):
    """What training showed of the source language's words."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    changes: list[tuple[str, str, Annotated[float, Field(gt=0, le=1)]]]
    name_weights: dict[str, float]
    swapped_shapes: list[str]
    compounds: dict[str, str]  # those that training split, in lower case, and their parts


def is_plain_word(word: str) -> bool:
    """Not an acronym, an identifier or a number, nor in a script whose tokeniser has cut it already."""
    return word.isalpha() and word[1:] == word[1:].lower() and not is_unspaced(word)


def _is_no_ending(part: str) -> bool:
    """Or else fahrender would be fahren der."""
    return len(part) > LONGEST_ENDING


class Speller:
    """Gives a reading's parts the case in which training saw them."""

    def __init__(self, casing: Truecaser) -> None:
        self.casing = casing

    def test_of_last(self, capital: bool) -> Callable[[str], bool]:
        """A word with a capital is a name or, in German, a noun. So is its last part."""
        known = self.casing.known
        return (lambda part: part.title() in known) if capital else _is_no_ending

    def spell(self, parts: Sequence[str], capital: bool) -> list[str]:
        words = list(map(self.casing.usual, parts))
        if (last := parts[-1].title() if capital else parts[-1]) in self.casing.known:
            words[-1] = last
        return words


class BackOff:
    """`counts` has a value up to COMMON for each of `casing.forms`: that of the word in all its cases."""

    def __init__(self, lessons: Lessons, casing: Truecaser, counts: np.ndarray) -> None:
        self.lessons, self.casing, self.counts = lessons, casing, counts
        self._speller = Speller(casing)

    def save(self, folder: Path) -> None:
        save_array(folder / _COUNTS, self.counts)
        (folder / _LESSONS).write_text(self.lessons.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, casing: Truecaser) -> BackOff:
        remedy = "Copy or build the system again."
        try:
            lessons = Lessons.model_validate_json((folder / _LESSONS).read_bytes())
        except (FileNotFoundError, ValidationError) as error:
            raise UserError(f"{folder / _LESSONS} is missing or damaged. {remedy}") from error
        counts = load_array(folder / _COUNTS)
        if counts.dtype != np.uint8 or counts.shape != (len(casing.forms),):
            raise UserError(f"{folder / _COUNTS} does not fit the system's words. {remedy}")
        return cls(lessons, casing, np.minimum(counts, COMMON))

    @cached_property
    def _counts(self) -> dict[str, int]:
        return dict(zip(map(str.lower, self.casing.forms), self.counts.tolist(), strict=True))

    @cached_property
    def _parts(self) -> WordParts:
        return WordParts(self._counts, (Change(*change) for change in self.lessons.changes))

    def _is_rare(self, word: str) -> bool:
        return self._counts.get(word.lower(), 0) <= RARE

    def as_number(self, before: str, word: str) -> str:
        return word if names_something(before, word) else with_target_marks(word, self.lessons.swapped_shapes)

    def is_announced_name(self, before: str, word: str, after: str, target_words: Container[str]) -> bool:
        """Whether it follows a title or a first name, or is a company's. Its spelling then has no say."""
        announces = before in TITLES or (before.istitle() and before.isalpha() and before in target_words)
        return word[0].isupper() and (
            after in COMPANY_FORMS
            or (announces and not tells_against_names(self.lessons.name_weights, before))
        )

    def as_in_training(self, word: str) -> list[str]:
        """The parts of a compound that training split, or none."""
        return self.lessons.compounds.get(word.lower(), "").split()

    def known_words(self, tokens: Sequence[str], at: int) -> list[str]:
        """Known words that mean about what the unknown token `at` does. Empty if it is better copied."""
        word, before, after = tokens[at], tokens[at - 1] if at else "", "".join(tokens[at + 1 : at + 2])
        if not is_plain_word(word):
            return []
        odds = name_log_odds(self.lessons.name_weights, name_features(before, word, after, self._is_rare))
        if odds > _NAME_ODDS:
            return []
        capital = word[0].isupper()
        inside = before[-1:].isalnum() or before == ","
        may_be_last = self._speller.test_of_last(capital and inside)
        reading = self._parts.read(word.lower(), may_be_last, inflected=True)
        if reading.cost > len(word) * (_LETTER_COST + _LETTER_COST_PER_ODDS * min(-odds, _SUREST)):
            return []
        return self._speller.spell(reading.parts, capital and (inside or len(reading.parts) > 1))
