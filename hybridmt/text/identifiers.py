"""File names, paths, options and product codes, whose words are no prose although they may look it."""

import regex

_SIGNS = (
    r"\\\w|\w=\w|\w::\w|\w\([)\d]|`\w+`",  # C:\dir, key=value, Class::member, call(), `code`
    r"^\W*(?<!<)/\w|(?<!<)/[^/]+(?<!<)/",  # /dir and one/two/three, but not and/or
    r"^\W*(?:--|#)\p{L}",  # --option, #tag
    r"\w\.(?:\p{Ll}[\p{Ll}\d]{1,3}|\p{Lu}{3,4})\b",  # name.pdf
    r"\p{L}-\p{Lu}{0,3}\d+\p{Lu}{0,3}\W*$|^\W*\d[\d.,]*-\p{Lu}{1,2}\d*\W*$",  # Name-X200, 471.123-B
)
_has_sign = regex.compile("|".join(_SIGNS)).search
_LONGEST = 300  # a search takes quadratic time at worst


def identifiers(line: str) -> list[str]:
    """Those of the line's stretches between spaces that hold one."""
    return [chunk for chunk in line.split() if not chunk.isalpha() and _has_sign(chunk[:_LONGEST])]
