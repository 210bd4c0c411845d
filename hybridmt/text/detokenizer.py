"""Tokens back to text."""

from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from hybridmt.text.spacing import (
    CLITIC,
    CLOSERS,
    CLOSING_QUOTE,
    OPENERS,
    OPENING_QUOTE,
    PLAIN_QUOTE,
    is_unspaced,
    touch,
    unmark,
)

STRAIGHT_QUOTES = ('"', '"')
_QUOTE_STYLES = ['""', "„“", "“”", "«»", "»«", "„”", "””"]
_QUOTATION = regex.compile(r'(?<!\p{Latin})(["„“”«»])(\s?)[^"„“”«»\n]+(["“”«»])')
_UNSPACED_LANGUAGES = ("ja", "km", "lo", "my", "th", "zh")
_is_clitic = regex.compile(CLITIC).fullmatch
_is_elision = regex.compile(r"\p{L}+'").fullmatch


def quote_style(lines: Iterable[str]) -> tuple[str, str] | None:
    """The opening and closing quote that these lines mostly use, if they quote often enough to tell."""
    styles = Counter(
        (opening + space, space + closing)
        for opening, space, closing in _QUOTATION.findall("\n".join(lines))
        if opening + closing in _QUOTE_STYLES and (not space or opening == "«")
    )
    return styles.most_common(1)[0][0] if styles.total() >= 5 else None


def _direct_quotes(tokens: list[str]) -> list[str]:
    """Decide which way each plain quote faces: by its neighbours if they tell, else by taking turns."""
    directed, inside = tokens.copy(), False
    unpaired = tokens.count(PLAIN_QUOTE) % 2 == 1
    for at, token in enumerate(tokens):
        if token == PLAIN_QUOTE:
            before = directed[at - 1] if at else "("
            after = tokens[at + 1] if at + 1 < len(tokens) else "."
            ends_earlier_quotation = unpaired and before in (",", ".", "!", "?") and not after[0].isupper()
            closes = before not in OPENERS and (inside or after in CLOSERS or ends_earlier_quotation)
            directed[at] = CLOSING_QUOTE if closes else OPENING_QUOTE
        if directed[at] in (OPENING_QUOTE, CLOSING_QUOTE):
            inside = directed[at] == OPENING_QUOTE
    return directed


def detokenize(
    tokens: Iterable[str], language: str, space_before: frozenset[str], quotes: Sequence[str]
) -> str:
    tokens = [token for token in tokens if token]
    if PLAIN_QUOTE in tokens:
        tokens = _direct_quotes(tokens)
    spelling = {OPENING_QUOTE: quotes[0], CLOSING_QUOTE: quotes[1]}
    unspaced = language in _UNSPACED_LANGUAGES
    parts, previous, glued = [], "", True
    for token in tokens:
        glued_left, text, glued_right = unmark(token)
        if text == "." and previous.endswith(".") and previous[0].isalnum():
            continue  # an abbreviation's full stop also ends the sentence
        if not (
            glued
            or glued_left
            or (touch(previous, text) and text not in space_before)
            or (text[0] == "'" and _is_clitic(text))
            or (previous[-1] == "'" and _is_elision(previous))
            or (unspaced and (is_unspaced(previous[-1]) or is_unspaced(text[0])))
        ):
            parts.append(" ")
        parts.append(spelling.get(text, text))
        previous, glued = text, glued_right
    return "".join(parts)
