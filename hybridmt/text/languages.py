"""Language codes and pairs, however the user spells them."""

from __future__ import annotations

import re
from typing import NamedTuple

from hybridmt.runtime.errors import UserError

_TAG = r"[a-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|\d{3}))?"  # language, script, region
_USUAL_TAG = re.compile(_TAG, re.ASCII)
LANGUAGE_TAG = re.compile(_TAG, re.ASCII | re.IGNORECASE)


def language_tag(tag: str) -> str:
    """The usual spelling of a tag: `pt_br` gives `pt-BR`."""
    if not LANGUAGE_TAG.fullmatch(tag):
        raise UserError(f"{tag!r} is not a language code. Use one such as de, DE or de-AT.")
    language, *rest = re.split("[-_]", tag)
    return "-".join([language.lower(), *(part.title() if len(part) == 4 else part.upper() for part in rest)])


def language_code(tag: str) -> str:
    """The language alone: `de_AT` gives `de`."""
    return language_tag(tag).partition("-")[0]


class Pair(NamedTuple):
    """Two languages. Regions and scripts are kept only where nothing else tells the sides apart."""

    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"

    @classmethod
    def parse(cls, text: str) -> Pair:
        text = text.strip()
        cuts = [(text[:at], text[at + 1 :]) for at, character in enumerate(text) if character == "-"]
        readings = [cut for cut in cuts if all(map(LANGUAGE_TAG.fullmatch, cut))]
        if len(readings) > 1:  # de-AT-en could also be de and AT-en, but for its capitals
            readings = [cut for cut in readings if all(map(_USUAL_TAG.fullmatch, cut))]
        if len(readings) != 1:
            raise UserError(f"Cannot tell the two languages in {text!r}. Write them as de-en or de_AT-en_US.")
        for spell in (language_code, language_tag):
            source, target = map(spell, readings[0])
            if source != target:
                return cls(source, target)
        raise UserError(f"{text!r} names one language twice. Give two, or two regions as in pt_BR-pt_PT.")
