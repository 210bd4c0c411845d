"""Every metric that can be asked for, by name: a family, then `_tok` or `_gapped`, an order, and `_lc`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

from hybridmt.evaluation.bleu import bleu
from hybridmt.evaluation.chrf import chrf
from hybridmt.evaluation.f1 import f1
from hybridmt.evaluation.keyphrases.matching import keyphrase_f1
from hybridmt.evaluation.statistics import Formula
from hybridmt.evaluation.ter import ter
from hybridmt.runtime.errors import UserError


@dataclass(frozen=True)
class Metric:
    name: str
    family: str  # metrics of one family and case share their sentence statistics
    title: str
    formula: Formula
    lowercase: bool = False
    order: int | None = None  # set only where the name has it

    @property
    def label(self) -> str:
        order = f"-{self.order}" if self.order else ""
        return self.title + order + (" lc" if self.lowercase and self.family != "ter" else "")

    @property
    def lower_is_better(self) -> bool:
        return self.family == "ter"

    @property
    def decimals(self) -> int:
        return 4 if "f1" in self.family else 2


def _all_metrics() -> Iterator[Metric]:
    ordered = [
        ("bleu", "BLEU", bleu),
        ("bleu_tok", "BLEU tok", bleu),
        ("f1", "F1", f1),
        ("f1_gapped", "F1 gapped", f1),
    ]
    for (family, title, formula), case, order in product(ordered, ("", "_lc"), (None, 1, 2, 3, 4)):
        name = f"{family}_{order}{case}" if order else family + case
        yield Metric(name, family, title, partial(formula, order=order or 4), bool(case), order)
    yield Metric("chrf", "chrf", "chrF", chrf)
    yield Metric("chrf_lc", "chrf", "chrF", chrf, lowercase=True)
    yield Metric("ter", "ter", "TER", ter, lowercase=True)
    yield Metric("ter_cased", "ter", "TER cased", ter)
    yield Metric("keyphrase_f1", "keyphrase_f1", "Key-phrase F1", keyphrase_f1)


METRICS = {metric.name: metric for metric in _all_metrics()}
HEADLINE = ("bleu", "chrf", "ter", "f1", "keyphrase_f1")
# The headline metrics, and the variants that Tables 4 and 10 of Biçici (2019) report.
DETAILED = (
    *HEADLINE,
    *("bleu_lc", "chrf_lc", "ter_cased", "f1_lc", "bleu_tok", "bleu_tok_lc"),
    *(name for name, metric in METRICS.items() if metric.order and metric.family in ("bleu", "f1")),
)


def choose_metrics(names: Iterable[str]) -> list[Metric]:
    chosen = []
    for name in dict.fromkeys(name.strip().lower().replace("-", "_") for name in names):
        if name not in METRICS:
            raise UserError(
                f"There is no metric {name!r}. Choose from {', '.join(HEADLINE)}, "
                "or variants such as bleu_2, bleu_tok, f1_gapped, chrf_lc and ter_cased."
            )
        chosen.append(METRICS[name])
    if not chosen:
        raise UserError(f"No metric was named. Choose from {', '.join(HEADLINE)}.")
    return chosen
