"""Signs that a low score is due to how the text was given, and not to how it was translated."""

from collections.abc import Iterator, Sequence

from hybridmt.corpora.symptoms import looks_tokenized, spread_sample
from hybridmt.evaluation.inputs import EvaluationSet
from hybridmt.evaluation.keyphrases.words import WORD
from hybridmt.text.normalizing import normalize


def _has_hidden_differences(lines: Sequence[str]) -> bool:
    return sum(normalize(line) != " ".join(line.split()) for line in lines) > len(lines) / 100


def _is_in_source_language(lines: Sequence[str], test: EvaluationSet) -> bool:
    """Judged by the words that only one side of the test set has. A weak system copies some, not most."""
    output, source, reference = (
        WORD.findall(" ".join(spread_sample(text, 50)).lower())
        for text in (lines, test.source, test.references[0])
    )
    source_only, reference_only = set(source).difference(reference), set(reference).difference(source)
    wrong, right = (sum(word in words for word in output) for words in (source_only, reference_only))
    return wrong >= 3 and wrong > 4 * right


def output_faults(name: str, lines: Sequence[str], test: EvaluationSet) -> Iterator[str]:
    """Warnings. Text is scored as it stands, as sacreBLEU scores it, so these faults cost points."""
    if _is_in_source_language(lines, test):
        yield (
            f"The text of {name} resembles the source of {test.name}, not its reference. "
            f"Check that the system and the test set are both {test.pair}."
        )
    for has_fault, fault, remedy in (
        (looks_tokenized, "looks tokenised", "Detokenise it"),
        (_has_hidden_differences, "has decomposed accents or invisible characters", "Save it as plain NFC"),
    ):
        in_output = has_fault(lines)
        if in_output != has_fault(test.references[0]):
            odd, other = (name, "the reference") if in_output else (f"The reference of {test.name}", name)
            yield f"{odd} {fault} and {other} does not, which lowers scores. {remedy}."
