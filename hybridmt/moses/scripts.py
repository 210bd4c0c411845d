"""Text as Moses' normalising, tokenising and casing scripts make it, through sacremoses. None is escaped."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import regex

from hybridmt.corpora.byte_lines import numbered_lines
from hybridmt.moses.escaping import escape
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import writing_text
from hybridmt.text.casing import Truecaser
from hybridmt.text.languages import language_code
from hybridmt.text.normalizing import normalize

_SENTENCE_ENDS = frozenset(".:?!")
_BEFORE_FIRST_WORD = frozenset("([]\"'")
_COUNT = re.compile(r"\([\d.]+(?:/[\d.]+)?\)")
# Marks that these languages keep inside a word when a small letter follows, as in EU:ssa and col·lecció.
_INSIDE_WORDS = {"fi": ":", "sv": ":", "ca": "·"}
_ELIDING = ("ca", "ga")


class ScriptTokenizer:
    """normalize-punctuation.perl, tokenizer.perl and detokenizer.perl.

    sacremoses follows an older release of these, so the later changes are made up for here.
    """

    def __init__(self, language: str, split_hyphens: bool, normalize_punctuation: bool) -> None:
        from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer

        self.split_hyphens = split_hyphens
        code = language_code(language)
        normalizer = MosesPunctNormalizer(code, perl_parity=True)
        if code not in ("en", "cs", "de", "es", "fr"):
            normalizer.substitutions += normalizer.DE_ES_FR_QUOTATION_FOLLOWED_BY_COMMA
        # Tried at every dot of a row, one rule would take quadratic time.
        normalizer.substitutions = [
            (pattern.replace(r"(\.+)", r"(?<!\.)(\.+)"), new) for pattern, new in normalizer.substitutions
        ]
        self._normalizer = normalizer if normalize_punctuation else None
        self._detokenizer = MosesDetokenizer(code)

        tokenizer = self._tokenizer = MosesTokenizer(code)
        # Perl's classes. sacremoses lists their members, which is slow, and lacks most Chinese characters.
        letter, kept = r"\p{Alphabetic}\p{Nd}", _INSIDE_WORDS.get(code)
        exception = rf"(?!{kept}\p{{Ll}})" if kept else ""
        tokenizer.PAD_NOT_ISALNUM = regex.compile(rf"{exception}([^{letter}\s.'`,\-])"), r" \1 "
        tokenizer.AGGRESSIVE_HYPHEN_SPLIT = regex.compile(rf"([{letter}])-(?=[{letter}])"), r"\1 @-@ "
        tokenizer.islower = regex.compile(r"\p{Lowercase}").match
        tokenizer.isanyalpha = regex.compile(r"\p{Alphabetic}").search
        if code in _ELIDING:
            tokenizer.lang = "fr"

    def tokenize(self, line: str) -> list[str]:
        if self._normalizer:  # one of its rules sees the line's end, and one would join words at a CR
            line = self._normalizer.normalize(line.replace("\r", " ") + "\n")
        line = normalize(line)
        tokens = self._tokenizer.tokenize(line, aggressive_dash_splits=self.split_hyphens, escape=False)
        if tokens and tokens[-1].endswith(".") and tokens[-1].strip("."):  # even an abbreviation
            tokens[-1:] = tokens[-1][:-1], "."
        return tokens

    def detokenize(self, tokens: Sequence[str]) -> str:
        return self._detokenizer.detokenize(tokens, unescape=False)


def _with_sentence_starts(tokens: Sequence[str]) -> Iterator[tuple[str, bool]]:
    is_start = True
    for token in tokens:
        yield token, is_start
        is_start = token in _SENTENCE_ENDS or (is_start and token in _BEFORE_FIRST_WORD)


def truecase(tokens: Sequence[str], usual: Callable[[str], str], known: frozenset[str]) -> list[str]:
    """truecase.perl: first words, and forms never seen in training, get their usual case."""
    return [
        usual(token) if is_start or token not in known else token
        for token, is_start in _with_sentence_starts(tokens)
    ]


def detruecase(tokens: Sequence[str]) -> list[str]:
    """detruecase.perl."""
    return [
        token[:1].upper() + token[1:] if is_start else token
        for token, is_start in _with_sentence_starts(tokens)
    ]


def read_truecase_model(path: Path) -> list[str]:
    """The forms in train-truecaser.perl's lines, `usual (9/10) Other (1)`, in the order of a Truecaser."""
    forms: list[str] = []
    for number, line in numbered_lines(path):
        fields = line.split()
        if len(fields) % 2 or not all(map(_COUNT.fullmatch, fields[1::2])):
            raise UserError(
                f"{path}, line {number}, is not of the form `word (9/10) Word (1)`. "
                "Give the model that train-truecaser.perl wrote."
            )
        forms += fields[-2::-2]
    if not forms:
        raise UserError(f"{path} is empty. Give the model that train-truecaser.perl wrote.")
    return forms


def write_truecase_model(path: Path, truecaser: Truecaser) -> None:
    """A Truecaser keeps no counts, and truecase.perl reads none, so each is 1."""
    others: dict[str, list[str]] = {}
    for form in truecaser.forms:
        others.setdefault(truecaser.usual(form), []).append(form)
    with writing_text(path) as file:
        for usual, forms in others.items():
            rest = "".join(f" {form} (1)" for form in forms if form != usual)
            file.write(escape(f"{usual} (1/{len(forms)}){rest}\n"))
