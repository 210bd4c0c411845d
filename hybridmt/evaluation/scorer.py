"""Sentence statistics of several outputs on one test set, each kind computed once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from hybridmt.evaluation.bleu import bleu_statistics
from hybridmt.evaluation.catalogue import Metric
from hybridmt.evaluation.chrf import chrf_statistics
from hybridmt.evaluation.f1 import f1_statistics
from hybridmt.evaluation.inputs import EvaluationSet
from hybridmt.evaluation.metrics import bleu_tokenizer, sacrebleu_metric
from hybridmt.evaluation.ter import ter_statistics
from hybridmt.evaluation.tokens import character_ids, engine_encoder, sacrebleu_encoder
from hybridmt.runtime.parallel import thread_map
from hybridmt.text.ragged import Ragged

Statistics = Callable[[Ragged, Sequence[Ragged]], np.ndarray]

# For each family of metrics: the units that it counts in, and how it counts.
_FAMILIES: dict[str, tuple[str, Statistics]] = {
    "bleu": ("words", bleu_statistics),
    "bleu_tok": ("engine", bleu_statistics),
    "f1": ("words", f1_statistics),
    "f1_gapped": ("words", partial(f1_statistics, gapped=True)),
    "chrf": ("characters", chrf_statistics),
    "ter": ("tercom", ter_statistics),
}


class Encoded(NamedTuple):
    outputs: list[Ragged]
    references: list[Ragged]


class Scorer:
    def __init__(self, test: EvaluationSet, outputs: Sequence[Sequence[str]], threads: int = 1) -> None:
        self._test, self._outputs, self._threads = test, outputs, threads
        self.words = sacrebleu_encoder(sacrebleu_metric("bleu", test.language).tokenizer)
        self._encoded: dict[tuple[str, bool], Encoded] = {}
        self._statistics: dict[tuple[str, bool], list[np.ndarray]] = {}

    def encoded(self, units: str = "words", lowercase: bool = False) -> Encoded:
        if (units, lowercase) not in self._encoded:
            self._encoded[units, lowercase] = self._encode(units, lowercase)
        return self._encoded[units, lowercase]

    def _encode(self, units: str, lowercase: bool) -> Encoded:
        texts = [*self._outputs, *self._test.references]
        count, language = len(self._outputs), self._test.language
        if units == "tercom":
            tokenizer = sacrebleu_metric("ter", language, lowercase=lowercase).tokenizer
            # sacreBLEU tokenises TER's references twice, and the second pass can change Chinese ones.
            texts[count:] = [[tokenizer(line.rstrip()) for line in lines] for lines in texts[count:]]
            encode = sacrebleu_encoder(tokenizer).encode
        elif units == "engine":
            encode = engine_encoder(language, lowercase).encode
        else:
            texts = [[line.lower() for line in lines] for lines in texts] if lowercase else texts
            encode = character_ids if units == "characters" else self.words.encode
        encoded = [encode(lines) for lines in texts]
        return Encoded(encoded[:count], encoded[count:])

    def statistics(self, metric: Metric) -> list[np.ndarray]:
        """For each output, a row of counts per sentence. `metric.formula` scores any sum of rows."""
        key = metric.family, metric.lowercase
        if key not in self._statistics:
            self._statistics[key] = self._count(*key)
        return self._statistics[key]

    def _count(self, family: str, lowercase: bool) -> list[np.ndarray]:
        if family == "keyphrase_f1":
            return [self._test.keyphrases.statistics(lines) for lines in self._outputs]
        units, count = _FAMILIES[family]
        outputs, references = self.encoded(units, lowercase)
        return list(thread_map(lambda output: count(output, references), outputs, self._threads))

    def sums(self, metric: Metric, sentences: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.array([rows[sentences].sum(axis=0) for rows in self.statistics(metric)])

    def scores(self, metric: Metric, sentences: np.ndarray | slice = slice(None)) -> list[float]:
        """Each output's score on these sentences, taken as one corpus."""
        return metric.formula(self.sums(metric, sentences)).tolist()

    def length_ratios(self) -> list[float]:
        """Each output's words for every word of the first reference."""
        outputs, references = self.encoded()
        return [len(output.values) / max(len(references[0].values), 1) for output in outputs]

    def signature(self, metric: Metric) -> str:
        """The settings behind a score, in sacreBLEU's notation."""
        test, family = self._test, metric.family
        if family == "keyphrase_f1":
            return f"nrefs:1|case:mixed|phrases:{len(test.keyphrases.phrases)}|from:{test.keyphrase_origin}"
        if family.startswith("f1"):
            return (
                f"nrefs:{len(test.references)}|case:{'lc' if metric.lowercase else 'mixed'}"
                f"|tok:{bleu_tokenizer(test.language)}|order:{metric.order or 4}"
                f"|gaps:{'no' if family == 'f1' else 'yes'}"
            )
        original = sacrebleu_metric(family.removesuffix("_tok"), test.language, lowercase=metric.lowercase)
        original.num_refs = len(test.references)
        signature = original.get_signature()
        if family == "bleu_tok":
            signature.update("tok", "hybridmt")
        signature.update("order", metric.order)
        return str(signature)
