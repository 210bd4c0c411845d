"""sacreBLEU's metrics, set up for a language. They define every BLEU, chrF and TER that hybridmt prints."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

from sacrebleu.metrics import BLEU, CHRF, TER

from hybridmt.runtime.errors import UserError
from hybridmt.text.languages import language_code

_WITHOUT_SPACES = {"bo", "dz", "km", "lo", "my", "th"}
_CHINESE = {"zh", "yue"}
_MECAB_MODULES = {"ja": "ipadic", "ko": "mecab_ko"}


class Score(NamedTuple):
    value: float
    signature: str


def bleu_tokenizer(language: str) -> str:
    """The name of the sacreBLEU tokeniser that suits `language`."""
    language = language_code(language)
    if language in _CHINESE:
        return "zh"
    if language in _MECAB_MODULES:  # MeCab comes with `sacrebleu[ja]` and `sacrebleu[ko]`
        return f"{language}-mecab" if find_spec(_MECAB_MODULES[language]) else "char"
    return "char" if language in _WITHOUT_SPACES else "13a"


def sacrebleu_metric(name: str, language: str, *, lowercase: bool | None = None) -> Any:
    """The metric with sacreBLEU's defaults, under which only TER ignores case."""
    if lowercase is None:
        lowercase = name == "ter"
    if name == "bleu":
        return BLEU(lowercase=lowercase, tokenize=bleu_tokenizer(language), force=True)
    if name == "chrf":
        return CHRF(lowercase=lowercase)
    if name == "ter":
        # By default TER splits at spaces only, which would make a Chinese sentence one word.
        ideographic = language_code(language) in {*_CHINESE, "ja"}
        return TER(normalized=ideographic, asian_support=ideographic, case_sensitive=not lowercase)
    raise UserError(f"There is no metric {name!r}. Choose from bleu, chrf and ter.")


def corpus_scores(
    outputs: Sequence[str],
    references: Sequence[Sequence[str]],
    language: str,
    metrics: Sequence[str] = ("bleu", "chrf"),
) -> dict[str, Score]:
    """Score raw `outputs` in `language` against one or more reference sets, on a scale of 0 to 100."""
    if not outputs or not references:
        raise UserError("There is nothing to score. Give a test set with sentences and references.")
    for reference in references:
        if len(reference) != len(outputs):
            raise UserError(
                f"The output has {len(outputs):,} lines and a reference has {len(reference):,}. "
                "Give one line for each test sentence."
            )
    scores = {}
    for name in metrics:
        metric = sacrebleu_metric(name, language)
        scores[name] = Score(metric.corpus_score(outputs, references).score, str(metric.get_signature()))
    return scores
