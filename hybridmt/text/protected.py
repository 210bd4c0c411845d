"""Finding the text that a translation must repeat exactly: addresses, tags, placeholders and entities."""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cache
from itertools import compress, count
from typing import Any, NamedTuple

import regex

from hybridmt.text.addresses import ADDRESS, BARE_URL

_NAME = r"[\p{L}_][\w.:-]{0,100}+"
_ATTRIBUTE_VALUE = r"""\\?"[^"]{0,2000}+"|'[^']{0,2000}+'|[^\s"'<>]{1,2000}?(?=\s|/?>)"""
_ATTRIBUTE = rf"\s++[@:]?{_NAME}(?:\s*+=\s*+(?:{_ATTRIBUTE_VALUE}))?"
_INEQUALITY = r"(?<=\w)<[\w ]{1,100}+(?<= \w+)> ?\d"  # x<y and z>3
_TAG = rf"(?!{_INEQUALITY})<(?P<slash>/?)(?P<name>{_NAME}|\d{{1,4}})(?:{_ATTRIBUTE}){{0,50}}+\s*+/?>"
# Comments, instructions, and what only looks like a tag, such as <segment 12 ¶>
_TAG_LIKE = r"<!--.{0,500}?-->|<\?\w.{0,500}?\?>|(?<!\w)<\p{L}[^<>]{1,100}+(?<! )>"

_FORMAT = r"[-+#0']{0,3}(?:\d{1,3}|\*(?:\d\$)?)?(?:\.(?:\d{1,3}|\*(?:\d\$)?))?(?:hh|ll|[hlLqjzt])?"
# A letter may follow, as in %ds, but not after a number: 50%ig and 5 %-off are prose.
_CONVERSION = r"(?:@|[a-zA-Z](?![a-zA-Z])|(?<!\d ?%-?)[sdifu])"
_UNNUMBERED = rf"%{_FORMAT}{_CONVERSION}|\{{(?:[:!][^{{}}\s]{{1,20}})?\}}"
_NUMBERED = rf"%(?:\d{{1,2}}\$|\([\w. -]{{1,100}}\)){_FORMAT}[a-zA-Z@]"
_OTHER_PERCENT = r"%%|%#@\w{1,100}@|(?<!\d)%(?:[A-Z][A-Z_\d]{1,50}|[a-z][a-z_]{2,50}|\d)%(?![\w(@])"
_QT = r"(?<!\d)%L?[1-9](?![\w$.]?\d|\w)"
_BRACED = r"(?P<braced>\{(?:[^{}]{1,500}+|\{(?:[^{}]{1,500}+|\{[^{}]{0,500}+\}){0,20}+\}){0,20}+\})"
# {0}, {name:>8}, { $name }, {n, plural, one {...}}, {{x}}, ${x}, #{x} and %{x}, but not {words in braces}
_BRACES = rf"(?:[$#%]|(?=\{{(?:\{{| ?[$#/@-]?[\w.\[\]-]{{1,100}}+ ?[}},:!|]))){_BRACED}"
_VARIABLE = r"(?<![\w$])\$(?:\([\w.]{1,100}\)|[A-Za-z_][A-Za-z_\d]{1,100}+\$?)"
_ENTITY = r"&(?:[A-Za-z][A-Za-z\d]{1,30}|#\d{1,7}|#[xX][\dA-Fa-f]{1,6});"
_STATEMENT = r"\{%.{1,500}?%\}"
_ESCAPE = r"(?<!\\)\\[nrt](?:(?<![\w:]\\.)|(?!\p{Ll}))"  # but not C:\temp

_CODE = (
    rf"(?=[<%{{$#&\\])(?:(?P<tag>{_TAG})|(?P<entity>{_ENTITY})|{_NUMBERED}|{_OTHER_PERCENT}"
    rf"|(?P<ordered>{_UNNUMBERED}|{_STATEMENT}|{_TAG_LIKE}|{_ESCAPE})|{_QT}|{_BRACES}|{_VARIABLE})"
)
_WITH_ADDRESSES = rf"{_CODE}|(?P<address>{ADDRESS}|{BARE_URL})"
_compiled = cache(regex.compile)  # at first use, since most text never needs them
_has_unnumbered = regex.compile(_UNNUMBERED).search
_may_hold_address = regex.compile(r"@|://|[wW]{3}\.|(?i:mailto:)|\.[a-z]{2,4}/").search
_is_break = regex.compile(
    r"\\[nr]|</?(?i:br\d*|hr|p|div|h[1-6]|[uod]l|li|d[td]|table|t[rdh]|title|blockquote)(?:[\s/].*)?>",
    regex.DOTALL,
).fullmatch
_RANGE_MARKS = ("bx", "ex", "sc", "ec", "sm", "em")  # XLIFF's empty elements that start or end something


class Kind(Enum):
    ADDRESS = auto()
    NAMED = auto()  # may move, as %(name)s, {0} and <x/> may
    ORDERED = auto()  # known only by its place among its like: %s, {} and a tag without a partner
    ENTITY = auto()
    OPENING = auto()
    CLOSING = auto()


class Item(NamedTuple):
    start: int
    end: int
    text: str
    kind: Kind
    partner: int = 0  # of a paired tag: how many items later (or, if negative, earlier) its partner is

    @property
    def keeps_order(self) -> bool:
        if self.kind is Kind.ADDRESS:
            return _has_unnumbered(self.text) is not None
        return self.kind in (Kind.ORDERED, Kind.ENTITY)

    @property
    def is_break(self) -> bool:
        """Whether it ends a line or a block, so that no word may cross it."""
        return _is_break(self.text) is not None


def _pattern_for(text: str) -> regex.Pattern[str] | None:
    """Most lines hold nothing protected, and these tests are a hundred times as quick as the pattern."""
    if ("@" in text or "/" in text or ":" in text or "ww" in text or "WW" in text) and _may_hold_address(
        text
    ):
        return _compiled(_WITH_ADDRESSES)
    if "<" in text or "%" in text or "{" in text or "$" in text or "&" in text or "\\" in text:
        return _compiled(_CODE)
    return None


def lines_to_search(lines: Iterable[str]) -> Iterator[int]:
    """The numbers of the lines that may hold protected items."""
    return compress(count(), map(_pattern_for, lines))


def find_protected(text: str) -> list[Item]:
    """The text's protected items in order. Tags are paired so that the pairs are well nested."""
    pattern = _pattern_for(text)
    if pattern is None:
        return []
    items: list[Item] = []
    open_tags: list[tuple[str, int]] = []
    open_names: Counter[str] = Counter()
    for match in pattern.finditer(text):
        item = Item(match.start(), match.end(), match[0], _kind(match))
        name = match["name"] if match.lastgroup == "tag" and not match[0].endswith("/>") else None
        if name and not match["slash"]:
            open_tags.append((name.lower(), len(items)))
            open_names[name.lower()] += 1
        while name and match["slash"] and open_names[name.lower()] and not item.partner:
            opened, at = open_tags.pop()
            open_names[opened] -= 1
            if opened == name.lower():
                items[at] = items[at]._replace(kind=Kind.OPENING, partner=len(items) - at)
                item = item._replace(kind=Kind.CLOSING, partner=at - len(items))
        items.append(item)
    return items


def protected_texts(text: str) -> list[str]:
    """The text's protected items as they are written, in order."""
    return [item.text for item in find_protected(text)]


def replaced(text: str, spans: Iterable[tuple[int, int, *tuple[Any, ...]]], fillers: Iterable[str]) -> str:
    """The text with a filler in place of each span, such as an item. Spans begin with a start and an end."""
    pieces, at = [], 0
    for span, filler in zip(spans, fillers, strict=False):
        pieces += [text[at : span[0]], filler]
        at = span[1]
    return "".join([*pieces, text[at:]])


def _kind(match: regex.Match[str]) -> Kind:
    if match.lastgroup == "tag":
        return Kind.NAMED if match[0].endswith("/>") and match["name"] not in _RANGE_MARKS else Kind.ORDERED
    kinds = {"address": Kind.ADDRESS, "ordered": Kind.ORDERED, "entity": Kind.ENTITY}
    return kinds.get(match.lastgroup or "", Kind.NAMED)
