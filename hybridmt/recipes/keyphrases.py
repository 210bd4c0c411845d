"""The key phrases of a reference file."""

from pathlib import Path

from hybridmt.corpora.lines import read_lines
from hybridmt.evaluation.keyphrases.extraction import extract_keyphrases
from hybridmt.evaluation.keyphrases.matching import KeyPhrases
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import log


def keyphrases(reference: Path, language: str, *, encoding: str = "utf-8") -> list[str]:
    """The phrases that `evaluate` would extract from this reference. `.*?` in one stands for any words."""
    lines = list(read_lines(reference, encoding))
    phrases = extract_keyphrases(lines, language)
    if not phrases:
        raise UserError(
            f"{reference} has no words to make key phrases of. Give a file of reference sentences."
        )
    covered = KeyPhrases(lines, phrases).covered_share
    log.info("%s key phrases cover %.0f%% of the reference's words.", f"{len(phrases):,}", 100 * covered)
    return phrases
