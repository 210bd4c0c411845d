"""Signs that a corpus is not the raw text, in the stated languages, that training expects."""

import re
from collections.abc import Iterator, Sequence

from hybridmt.text.conventions import conventions
from hybridmt.text.languages import Pair
from hybridmt.text.tokenizer import Tokenizer

_FEWEST_LINES = 20
_APART, _ATTACHED = re.compile(r"\S [.,](?: |$)"), re.compile(r"\w[.,](?: |$)")


def spread_sample(lines: Sequence[str], size: int = 500) -> Sequence[str]:
    """About `size` lines from all parts of the text."""
    return lines[:: max(1, len(lines) // size)]


def looks_lowercased(lines: Sequence[str]) -> bool:
    cased = [line for line in spread_sample(lines) if line.lower() != line.upper()]
    return len(cased) >= _FEWEST_LINES and sum(map(str.islower, cased)) > 0.8 * len(cased)


def looks_tokenized(lines: Sequence[str]) -> bool:
    """Whether full stops and commas mostly stand apart, and in more lines than slips would explain."""
    sample = spread_sample(lines)
    apart, attached = (sum(bool(sign.search(line)) for line in sample) for sign in (_APART, _ATTACHED))
    return apart > max(attached, 2, len(sample) / 50)


def _looks_swapped(source: Sequence[str], target: Sequence[str], pair: Pair) -> bool:
    """Whether the commonest words of the two languages are mostly on each other's side."""
    right = wrong = 0
    for language, own, other in ((pair.source, source, target), (pair.target, target, source)):
        common, tokenizer = conventions(language).common_words, Tokenizer(language)
        on_own, on_other = (
            sum(
                token in common
                for line in spread_sample(side, 50)
                for token in tokenizer.tokenize(line[:200].lower())
            )
            for side in (own, other)
        )
        right, wrong = right + on_own, wrong + on_other
    return wrong >= 10 and wrong > 3 * right


def symptoms(source: Sequence[str], target: Sequence[str], pair: Pair) -> Iterator[str]:
    """Warnings, each of which reads on from the corpus' name."""
    if _looks_swapped(source, target, pair):
        yield f"may have its sides swapped: its {pair.source} side looks like {pair.target}. Check --pair."
    if looks_lowercased(source):
        yield f"looks lowercased on its {pair.source} side. Use the raw text if you have it."
    if looks_lowercased(target):
        yield (
            f"looks lowercased on its {pair.target} side, so casing must be learnt from other text. "
            "Use the raw text, or give cased text with --mono or --dev."
        )
    if languages := [
        name for name, side in zip(pair, (source, target), strict=True) if looks_tokenized(side)
    ]:
        yield f"looks tokenised already ({', '.join(languages)}). Use the raw text if you have it."
