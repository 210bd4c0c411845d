"""Where tokens touch. The tokeniser and the detokeniser share these rules, so one undoes the other.

Ordinary punctuation has the spacing that one expects. A symbol that touches a neighbour against
expectation says so with an `@` on that side: `@-@` as in Moses, but also `@/@`, `'@` or `@</b>`.
Elsewhere `@` counts as a letter, so no text can be mistaken for such a mark.
"""

import regex

from hybridmt.text.vocabulary import PLACEHOLDERS

GLUE = "@"
HYPHEN = "@-@"
# All double quotes become one of these three. The last is for those whose direction the text hides.
OPENING_QUOTE, CLOSING_QUOTE, PLAIN_QUOTE = "“", "”", '"'
OPENERS = frozenset("([{¿¡（【《「『" + OPENING_QUOTE)
CLOSERS = frozenset(".,;:!?)]}،؛؟۔।॥。，、；：！？）】》」』" + CLOSING_QUOTE)
CURRENCIES = frozenset("$£€¥₹")
CLITIC = r"'(?i:s|t|d|m|re|ve|ll)"

# For use inside a character class: scripts that put no spaces between words, and their punctuation.
UNSPACED_LETTERS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED = UNSPACED_LETTERS + r"\u3001-\u303f\uff01-\uff0f\uff1a-\uff20"

FIRST_UNSPACED_LETTER = "\u0e01"
is_unspaced_word = regex.compile(f"[{UNSPACED_LETTERS}]").match
is_unspaced = regex.compile(f"[{UNSPACED}]").match
# A stand-in for protected text is spaced as a word is.
is_symbol = regex.compile(rf"[^\w@{''.join(PLACEHOLDERS)}](?:.*[^\p{{L}}\p{{N}}_@])?").fullmatch


def touch(left: str, right: str) -> bool:
    """Whether these tokens are written without a space when neither is marked."""
    return (
        left in OPENERS
        or right in CLOSERS
        or (left in CURRENCIES and right[0].isdigit())
        or (right == "%" and left[-1].isdigit())
    )


def join_unspaced(tokens: list[str]) -> list[str]:
    """Neighbouring words of a script without spaces become one, as they were before they were tokenised."""
    joined = tokens[:1]
    for token in tokens[1:]:
        if token >= FIRST_UNSPACED_LETTER and is_unspaced_word(token) and is_unspaced_word(joined[-1]):
            joined[-1] += token
        else:
            joined.append(token)
    return joined


def unmark(token: str) -> tuple[bool, str, bool]:
    """Whether the token is glued to the one before, its text, and whether it is glued to the next."""
    text = token.removeprefix(GLUE).removesuffix(GLUE)
    if text != token and is_symbol(text):
        return token.startswith(GLUE), text, token.endswith(GLUE)
    return False, token, False
