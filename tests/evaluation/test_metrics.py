"""The array metrics against sacreBLEU itself, and F1 against worked values and brute force."""

import random
from collections import Counter
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.lib_ter import translation_edit_rate

from hybridmt import UserError
from hybridmt.corpora.lines import read_lines
from hybridmt.evaluation.catalogue import METRICS, choose_metrics
from hybridmt.evaluation.f1 import f1, f1_statistics
from hybridmt.evaluation.inputs import EvaluationSet
from hybridmt.evaluation.metrics import corpus_scores
from hybridmt.evaluation.scorer import Scorer
from hybridmt.evaluation.ter import count_edits
from hybridmt.text.languages import Pair
from hybridmt.text.ragged import Ragged

WMT19 = Path(__file__).parents[3] / "shared" / "data" / "wmt19-systems" / "de-en"
PIECES = [
    *"abcAB.,-15'\"(Σİ中文。😀\t\xa0\r",
    " ",
    " ",
    " ",
    " a ",
    " b ",
    "'s",
    "&amp;",
    "&amp;lt;",
    "<skipped>",
]
lines = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
corpora = st.integers(2, 4).flatmap(
    lambda sides: st.lists(st.tuples(*[lines] * sides), min_size=1, max_size=5)
)


def scorer_of(outputs, references, language="en"):
    return Scorer(EvaluationSet("test", Pair("de", language), references[0], references), outputs)


def originals(language):
    chinese = {"normalized": language == "zh", "asian_support": language == "zh"}
    return {
        "bleu": BLEU(trg_lang=language),
        "bleu_lc": BLEU(trg_lang=language, lowercase=True),
        "bleu_1": BLEU(trg_lang=language, max_ngram_order=1),
        "bleu_3_lc": BLEU(trg_lang=language, max_ngram_order=3, lowercase=True),
        "chrf": CHRF(),
        "chrf_lc": CHRF(lowercase=True),
        "ter": TER(**chinese),
        "ter_cased": TER(case_sensitive=True, **chinese),
    }


@pytest.mark.parametrize("language", ["en", "zh"])
@given(corpora)
def test_scores_and_signatures_are_sacrebleus(language, corpus):
    output, *references = map(list, zip(*corpus, strict=True))
    scorer = scorer_of([output], references, language)
    for name, original in originals(language).items():
        assert scorer.scores(METRICS[name]) == [
            pytest.approx(original.corpus_score(output, references).score, abs=1e-9)
        ]
        if not METRICS[name].order:
            assert scorer.signature(METRICS[name]) == str(original.get_signature())


def edits(output, reference):
    return count_edits(Ragged.from_rows([output]), Ragged.from_rows([reference]))[0]


@given(*[st.lists(st.integers(0, 4), max_size=14)] * 2)
def test_ter_shifts_as_sacrebleu_does(output, reference):
    assert edits(output, reference) == translation_edit_rate(output, reference)[0]


@pytest.mark.parametrize(
    ("length", "reference_length", "words"),
    [
        (40, 40, 3),
        (70, 20, 15),
        (20, 90, 15),
        (1, 200, 5),
        (3, 170, 9),
        (120, 2, 3),
        (7, 61, 6),
        (90, 90, 200),
    ],
)
def test_ter_keeps_sacrebleus_limits_on_beam_distance_and_trials(length, reference_length, words):
    choices = random.Random(length).choices
    output, reference = choices(range(words), k=length), choices(range(words), k=reference_length)
    assert edits(output, reference) == translation_edit_rate(output, reference)[0]


def test_ter_moves_a_long_block_in_pieces():
    reference = list(range(30))
    output = reference[14:] + reference[:14]
    assert edits(output, reference) == translation_edit_rate(output, reference)[0] > 1


@pytest.mark.skipif(not WMT19.exists(), reason="needs the WMT19 submissions in ../shared")
def test_a_real_submission_scores_as_in_sacrebleu():
    output, reference = (
        list(read_lines(WMT19 / name))[:300]
        for name in ("newstest2019.online-X.0.de-en", "newstest2019-deen-ref.en")
    )
    for name, score in corpus_scores(output, [reference], "en", ["bleu", "chrf", "ter"]).items():
        assert scorer_of([output], [reference]).scores(METRICS[name]) == [
            pytest.approx(score.value, abs=1e-9)
        ]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("a b x d e f", [0.6111, 0.5417, 0.5000]),
        ("a c d f", [0.4400, 0.3492, 0.3188]),
        ("a z c y f", [0.1667, 0.1299, 0.1190]),
    ],
)
def test_gapped_f1_gives_the_authors_values(output, expected):
    output, reference = (Ragged.from_rows([list(map(ord, text.split()))]) for text in (output, "a b c d e f"))
    sums = f1_statistics(output, [reference], 5, gapped=True).sum(axis=0)
    assert [round(float(f1(sums, order)), 4) for order in (3, 4, 5)] == expected


def features(words, order, gapped):
    found = Counter()
    for size in range(1, order + 1):
        for places in combinations(range(len(words)), size):
            gaps = [right - left - 1 for left, right in pairwise(places) if right - left > 1]
            if not gaps or (gapped and len(gaps) == 1 and gaps[0] <= 3):
                found[tuple(words[place] for place in places)] += 1
    return found


@given(
    st.lists(st.tuples(*[st.text("abc", max_size=9)] * 2), min_size=1, max_size=3),
    st.integers(1, 4),
    st.booleans(),
)
def test_f1_equals_brute_force(pairs, order, gapped):
    counted = [
        (features(output, order, gapped), features(reference, order, gapped)) for output, reference in pairs
    ]
    shared = sum((given & wanted).total() for given, wanted in counted)
    total = sum(given.total() + wanted.total() for given, wanted in counted)
    output, reference = ([" ".join(text) for text in side] for side in zip(*pairs, strict=True))
    metric = METRICS[f"f1_gapped_{order}" if gapped else f"f1_{order}"]
    assert scorer_of([output], [reference]).scores(metric) == [pytest.approx(2 * shared / max(total, 1))]


def test_f1_takes_each_sentences_best_reference():
    assert scorer_of([["a b", "c d"]], [["a b", "x"], ["x", "c d"]]).scores(METRICS["f1"]) == [1]


def test_tokenised_bleu_splits_hyphens_and_can_ignore_case():
    scorer = scorer_of([["A well-known dog."]], [["a well-fed dog."]])
    scores = [scorer.scores(METRICS[name])[0] for name in ("bleu_1", "bleu_tok_1", "bleu_tok_1_lc")]
    assert np.allclose(scores, [100 * 2 / 4, 100 * 4 / 6, 100 * 5 / 6])


@pytest.mark.parametrize("language", ["zh", "zh-Hans", "ja"])
def test_a_sentence_without_spaces_is_not_one_word(language):
    scores = corpus_scores(["今天天气非常好"], [["今天天气非常坏"]], language, ["bleu", "ter"])
    assert scores["bleu"].value > 0
    assert scores["ter"].value == pytest.approx(100 / 7)


def test_mistakes_are_named():
    with pytest.raises(UserError, match="'blue'"):
        choose_metrics(["BLEU", "blue"])
    with pytest.raises(UserError, match="1 lines and a reference has 2"):
        corpus_scores(["a"], [["a", "b"]], "en")
