"""Raw text to tokens, in the manner of Moses' tokeniser with hyphen splitting but without its escapes.

A line is cut at spaces into chunks, and a chunk's tokens depend on nothing outside it. Most chunks of a
corpus are repeats, so bulk encoding tokenises each distinct one once.
"""

from collections.abc import Iterable, Sequence

import regex

from hybridmt.text.addresses import ADDRESS
from hybridmt.text.conventions import conventions
from hybridmt.text.detokenizer import STRAIGHT_QUOTES, detokenize
from hybridmt.text.languages import language_code
from hybridmt.text.normalizing import normalize
from hybridmt.text.spacing import (
    CLITIC,
    CLOSERS,
    CLOSING_QUOTE,
    FIRST_UNSPACED_LETTER,
    GLUE,
    OPENERS,
    OPENING_QUOTE,
    PLAIN_QUOTE,
    UNSPACED_LETTERS,
    is_symbol,
    is_unspaced,
    is_unspaced_word,
    touch,
)

# What a full stop means depends on what follows, so a chunk carries that in its last character.
LINE_END, _BEFORE_LOWER_CASE = "\n", "\t"
_STOP_BEFORE_LOWER_CASE = regex.compile(r"\. (?=\p{Ll})")

_VARIANTS = {"’": "'", "‘": "'", "‚": "'", "´": "'", "…": "...", "\u2010": "-", "\u2011": "-"}
_DOUBLE_QUOTES = frozenset('"„“”‟«»')
_LETTER = rf"(?:[^\W{UNSPACED_LETTERS}]|@)"
_MARKUP = r"</?\w{1,30}/?>|&#?\w{1,10};|^[:;!](?:=+|-?[()])$"
_REPEATED_SYMBOL = r"(?P<symbol>[-.|*=_~#+/\\<>&^`'])(?P=symbol)+"
_GRAPHEME = r"\p{Regional_Indicator}{1,2}|\X"  # \X alone is quadratic in a row of flags
_is_dotted_abbreviation = regex.compile(r"(?:\p{L}{1,2}\.)+\p{L}{1,2}").fullmatch
_split_clitic = regex.compile(rf"(.*\w)({CLITIC})").fullmatch
_split_elision = regex.compile(r"(\p{L}{1,6}')(\p{L}.*)").fullmatch


def _piece_pattern(split_hyphens: bool, clitics: bool) -> regex.Pattern[str]:
    inside_word = "[.']" if split_hyphens else "[-.']"
    joint = rf"(?<=\w){inside_word}(?!@)|(?<=\d)[,:](?=\d)"
    lead = r"(?<![^(\[])(?:[.:!?]|\./)(?=\w)|(?<!\w)%"  # .NET, ./configure, %s
    word = rf"(?:{lead})?{_LETTER}+(?:(?:{joint}){_LETTER}+)*"
    lone_clitic = rf"^{CLITIC}$|" if clitics else ""
    unspaced = f"[{UNSPACED_LETTERS}]+"
    return regex.compile(
        rf"{ADDRESS}|{word}|{lone_clitic}{unspaced}|{_MARKUP}|{_REPEATED_SYMBOL}|{_GRAPHEME}"
    )


def chunks(lines: Iterable[str], raw: bool = True) -> list[str]:
    """The normalised lines, cut at spaces. Each line's last chunk ends with LINE_END, even if it is blank."""
    text = f"{LINE_END} ".join([*map(normalize, lines), ""])
    if raw:
        for variant, usual in _VARIANTS.items():
            text = text.replace(variant, usual)
        text = _STOP_BEFORE_LOWER_CASE.sub(f".{_BEFORE_LOWER_CASE} ", text)
    pieces = text.split(" ")
    pieces.pop()
    return pieces


class Tokenizer:
    """`quotes` are the opening and the closing quote that `detokenize` writes."""

    def __init__(
        self, language: str, split_hyphens: bool = True, quotes: Sequence[str] = STRAIGHT_QUOTES
    ) -> None:
        self.language = language_code(language)
        self.split_hyphens = split_hyphens
        self.quotes = quotes
        self.conventions = conventions(language)
        self._pieces = _piece_pattern(split_hyphens, self.conventions.splits_clitics)

    def tokenize(self, line: str) -> list[str]:
        return [token for chunk in chunks([line]) for token in self.tokenize_chunk(chunk)]

    def detokenize(self, tokens: Iterable[str]) -> str:
        return detokenize(tokens, self.language, self.conventions.space_before, self.quotes)

    def tokenize_chunk(self, chunk: str) -> list[str]:
        """The tokens of one of `chunks`' results."""
        text = chunk.rstrip()
        if not text:
            return []
        # Nearly all chunks are a word, with at most one mark after it.
        if text.isalpha() and max(text) < FIRST_UNSPACED_LETTER:
            return [text]
        if text[-1] in ",.!?:;" and text[:-1].isalpha() and max(text) < FIRST_UNSPACED_LETTER:
            pieces = [text[:-1], text[-1]]
            return self._attach_stops(pieces, chunk[-1]) if text[-1] == "." else pieces
        pieces = [match[0] for match in self._pieces.finditer(text)]
        if not _DOUBLE_QUOTES.isdisjoint(text):
            pieces = [self._quote(pieces, at) if p in _DOUBLE_QUOTES else p for at, p in enumerate(pieces)]
        if "." in pieces:
            pieces = self._attach_stops(pieces, chunk[-1])
        return [token for piece in _mark_glue(pieces) for token in self._split_word(piece)]

    def _quote(self, pieces: list[str], at: int) -> str:
        """A quote's direction. Its place says more than its shape, which each language uses differently."""
        before = pieces[at - 1] if at else ""
        after = pieces[at + 1] if at + 1 < len(pieces) else ""
        may_close = before != "" and before not in "([{"
        may_open = after != "" and after not in ".,;:!?)]}"
        if before == "=" or (may_open and not may_close):
            return OPENING_QUOTE
        if (after or may_close) and not (may_open and after not in "-/>—–'"):
            return CLOSING_QUOTE
        if pieces[at] == PLAIN_QUOTE:
            return PLAIN_QUOTE
        closing = "”»“" if self.conventions.low_quotes else "”»"
        return CLOSING_QUOTE if pieces[at] in closing else OPENING_QUOTE

    def _attach_stops(self, pieces: list[str], context: str) -> list[str]:
        """Give abbreviations their full stop. One that ends the line also gets the sentence's own."""
        result = pieces[:1]
        for at, piece in enumerate(pieces[1:], start=1):
            word, following = result[-1], pieces[at + 1] if at + 1 < len(pieces) else context
            if piece != "." or not word[-1].isalnum() or len(word) > 20 or is_unspaced_word(word):
                result.append(piece)
            elif word in self.conventions.abbreviations or _is_dotted_abbreviation(word):
                result[-1:] = [word + ".", "."] if following == LINE_END else [word + "."]
            elif self._is_shortened(word, following):
                result[-1] += "."
            else:
                result.append(piece)
        return result

    def _is_shortened(self, word: str, following: str) -> bool:
        """Whether an unlisted word before a full stop is an abbreviation, an initial or an ordinal."""
        if following in (_BEFORE_LOWER_CASE, ","):
            return word.isalnum()
        if following in (LINE_END, CLOSING_QUOTE, ")"):
            return False
        if word.isdigit():
            return self.conventions.dotted_ordinals and len(word) <= 2
        return len(word) == 1 and word.lower() != word.upper()

    def _split_word(self, word: str) -> Sequence[str]:
        if "'" in word and "@" not in word and "/" not in word:
            if self.conventions.splits_clitics and (match := _split_clitic(word)):
                return match.groups()
            if self.conventions.splits_elisions and (match := _split_elision(word)):
                return match.groups()
        if not is_unspaced_word(word):
            return [word]
        if self.language == "zh":
            import rjieba

            return rjieba.cut(word)
        return regex.findall(r"\X", word)


def _mark_glue(pieces: list[str]) -> list[str]:
    """Mark each place where two pieces touch although the detokeniser would put a space."""
    marked = pieces.copy()
    for at in range(1, len(pieces)):
        left, right = pieces[at - 1], pieces[at]
        if touch(left, right) or is_unspaced(left[-1]) or is_unspaced(right[0]):
            continue
        if left == "," and right[0].isalpha():  # a typing slip
            continue
        # Ordinary punctuation stays unmarked where it can, since its plain form is the well-known one.
        if is_symbol(right) and not (right in OPENERS and is_symbol(left) and left not in CLOSERS):
            marked[at] = GLUE + marked[at]
        elif is_symbol(left):
            marked[at - 1] += GLUE
    return marked
