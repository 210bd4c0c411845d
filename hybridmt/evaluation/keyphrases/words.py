"""What key phrases take for a word. They are pieces of raw text, so no tokeniser rewrites it."""

from itertools import accumulate, pairwise

import regex

from hybridmt.text.languages import language_code
from hybridmt.text.spacing import UNSPACED_LETTERS

# In these scripts no space ends a word, so each character counts as one.
_UNSPACED = f"[{UNSPACED_LETTERS}]"
_LETTER = rf"[\w--{_UNSPACED}]"
_CHARACTER = rf"[\w&&{_UNSPACED}]\p{{M}}*"

# The text between two word boundaries.
ATOM = regex.compile(rf"{_LETTER}+|{_CHARACTER}", regex.V1)
# Atoms with the punctuation that belongs inside a word: `re-examine`, `Dena'ina`, `1,000`.
WORD = regex.compile(rf"{_LETTER}+(?:[-'’.,:/&]{_LETTER}+)*|{_CHARACTER}", regex.V1)
_TWO_LETTERS = regex.compile(rf"{_LETTER}{{2}}", regex.V1)
_CHINESE = regex.compile(r"\p{Han}+")

Span = tuple[int, int]

# Inside a phrase these become a gap. The English ones are the paper's, and the German ones their like.
_GAP_WORDS = {
    "en": "of the and a an",
    "de": "von und der die das des dem den ein eine einer eines einem einen",
}
# A phrase needs more than these to be worth looking for.
_FUNCTION_WORDS = {
    "en": """about after all also any are been before being but can could did does for from had has have her
        here him his how i into its it's just may more not now one only our out over said says she should some
        than that their them then there these they this those was were what when where which while who will
        with would you your""",
    "de": """aber als auch auf aus bei bis dass diese diesem diesen dieser dieses doch durch für gegen haben
        hat hatte ich ihm ihn ihr ihre ihren ihrer ist kann man mehr mit nach nicht noch nur oder sagte schon
        sei sein seine seinen seiner sich sie sind über unter vom vor war waren was wenn werden wie wir wird
        wurde wurden zum zur""",
    "ar": "في من إلى على عن مع أن إن ما لا لم لن قد وقد أو ثم هو هي هذا هذه ذلك التي الذي كان كانت",
    "zh": """的 了 是 在 和 与 及 也 都 就 而 对 将 把 被 有 不 会 为 从 到 这 那
        我 你 他 她 它 我们 你们 他们 一个""",
}


def word_spans(line: str, language: str) -> list[Span]:
    """Where each word starts and ends. Chinese has a segmenter, so its phrases need not cut words."""
    if language_code(language) != "zh":
        return [word.span() for word in WORD.finditer(line)]
    import rjieba

    spans = [word.span() for word in WORD.finditer(line) if not _CHINESE.match(word[0])]
    for run in _CHINESE.finditer(line):
        spans += pairwise(accumulate(map(len, rjieba.cut(run[0])), initial=run.start()))
    return sorted(spans)


def gap_words(language: str) -> frozenset[str]:
    return frozenset(_GAP_WORDS.get(language_code(language), "").split())


def function_words(language: str) -> frozenset[str]:
    return gap_words(language) | frozenset(_FUNCTION_WORDS.get(language_code(language), "").split())


def is_word_boundary(text: str, position: int) -> bool:
    beside_space = position == 0 or " " in text[position - 1 : position + 1]  # as it mostly is
    return beside_space or not _TWO_LETTERS.match(text, position - 1)
