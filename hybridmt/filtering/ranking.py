"""From a clean and a noisy corpus to a score for each noisy pair."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from hybridmt.align.aligner import ACCURATE, MAX_TOKENS, align_corpus
from hybridmt.align.stems import find_stems
from hybridmt.corpora.holdout import sample_rows
from hybridmt.filtering.corruption import make_noise
from hybridmt.filtering.coverage import coverage_faults
from hybridmt.filtering.judge import Judge
from hybridmt.filtering.lexicon import Lexicon, cognate_classes
from hybridmt.filtering.rules import apply_rules, penalties
from hybridmt.filtering.scores import PairScores, passing
from hybridmt.filtering.surface import Lines, describe, surface_faults
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import log, progress
from hybridmt.text.encoding import encode_texts
from hybridmt.text.languages import Pair
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import Vocabulary

_FEWEST_CLEAN_PAIRS, _ENOUGH_EXAMPLES = 20, 100
_FOLDS = 8
_MOST_EXAMPLES, _NORM_PAIRS, _MOST_LEARNT = 1500, 5000, 500_000
CLEAN_LOSS = 0.05  # the share of good pairs that the threshold may cost

# More [pair, measure] faults, from a model that has seen neither the examples nor the noisy pairs.
Witness = Callable[[Lines], np.ndarray]


def require_enough(clean: Lines) -> None:
    if len(clean.source) < _FEWEST_CLEAN_PAIRS:
        raise UserError(f"{len(clean.source)} clean pairs are too few to learn from. Give --clean thousands.")


def rank_pairs(
    pair: Pair,
    clean: Lines,
    noisy: Lines,
    threads: int,
    *,
    held_out: Lines | None = None,
    witness: Witness | None = None,
    adapt: bool = True,
) -> PairScores:
    """Score normalised pairs. The judge learns from `held_out`, or else a fold of `clean`, and its noise.

    With `adapt`, the noisy pairs that pass a first round teach the lexicon their words for a second one.
    """
    require_enough(clean)
    norm = clean.take(sample_rows(len(clean.source), _NORM_PAIRS, 0))
    norm_surface, surface = describe(norm), describe(noisy)
    with progress("Applying the rules"):
        rejected = apply_rules(norm, norm_surface, noisy, surface, threads)
    rows = np.flatnonzero(passing(rejected, len(noisy.source)))
    values = np.zeros(len(noisy.source))
    if not len(rows):
        return PairScores.ranking_last(rejected, values, 0)

    clean = clean.take(sample_rows(len(clean.source), _MOST_LEARNT, 0))
    good = held_out or clean.take(np.arange(0, len(clean.source), _FOLDS))
    good = good.take(sample_rows(len(good.source), _MOST_EXAMPLES, 0))
    if len(good.source) < _ENOUGH_EXAMPLES:
        log.warning(
            "The filter learns from only %d held-out pairs, so its scores are rough.", len(good.source)
        )
    lessons = [good, *make_noise(good).values()]
    examples, candidates = _joined(lessons), noisy.take(rows)
    usual_ratio = float(np.median(norm_surface.log_ratio()))
    example_faults = surface_faults(describe(examples), usual_ratio)
    faults = surface_faults(surface, usual_ratio)[rows]
    if witness:
        example_faults, faults = (
            np.hstack([example_faults, witness(examples)]),
            np.hstack([faults, witness(candidates)]),
        )
    penalty = penalties(norm_surface, surface)[rows]
    words = _Words(pair, clean, examples, candidates, threads)

    def judge_with(trusted: np.ndarray) -> tuple[np.ndarray, float]:
        example_coverage, coverage = words.coverage(trusted)
        good_faults, *noise = np.split(np.hstack([example_faults, example_coverage]), len(lessons))
        judge = Judge.fit(good_faults, noise)
        threshold = min(float(np.quantile(judge.log_odds(good_faults), CLEAN_LOSS)), 0)
        return judge.log_odds(np.hstack([faults, coverage])) - penalty, threshold

    values[rows], threshold = judge_with(np.empty(0, dtype=np.int64))
    if adapt:
        trusted = np.flatnonzero(values[rows] >= threshold - 1)
        values[rows], threshold = judge_with(trusted[sample_rows(len(trusted), _MOST_LEARNT, 0)])
    return PairScores.ranking_last(rejected, values, threshold)


def _joined(parts: Sequence[Lines]) -> Lines:
    return Lines(*(list(chain.from_iterable(side)) for side in zip(*parts, strict=True)))


def _bounded(text: Ragged) -> Ragged:
    """With 1 to `MAX_TOKENS` tokens in each row, as the aligner needs."""
    lengths = text.lengths().clip(1, MAX_TOKENS)
    offsets = offsets_of(lengths)
    positions = np.repeat(text.offsets[:-1] - offsets[:-1], lengths) + np.arange(offsets[-1])
    return Ragged(text.values.take(positions, mode="clip"), offsets)


class _Words:
    """All pairs as stems. Each is in a fold, and is judged by a lexicon from the other folds."""

    def __init__(self, pair: Pair, clean: Lines, examples: Lines, noisy: Lines, threads: int) -> None:
        vocabularies = Vocabulary(), Vocabulary()
        lines = _joined([clean, examples, noisy])
        texts = encode_texts(list(zip(lines, map(Tokenizer, pair), vocabularies, strict=True)), threads)
        texts = list(map(_bounded, texts))
        self._stems = source, target = [
            find_stems(
                np.bincount(text.values), vocabulary.words, ACCURATE.stem_letters, ACCURATE.common_frequency
            )
            for text, vocabulary in zip(texts, vocabularies, strict=True)
        ]
        self._source, self._target = source.apply(texts[0]), target.apply(texts[1])
        self._cognates, self._threads = cognate_classes(source, target), threads
        self._first_example, self._first_noisy = len(clean.source), len(clean.source) + len(examples.source)
        self._folds = np.arange(len(lines.source)) % _FOLDS
        self._folds[self._first_example : self._first_noisy] = 0

    def _take(self, rows: np.ndarray) -> tuple[Ragged, Ragged]:
        return self._source.take(rows), self._target.take(rows)

    def coverage(self, trusted: np.ndarray) -> list[np.ndarray]:
        """The faults of the examples and of the noisy pairs, having learnt from clean and `trusted` ones."""
        learnt = np.append(np.arange(self._first_example), self._first_noisy + trusted)
        links = align_corpus(
            *self._take(learnt),
            self._threads,
            source_words=self._stems[0].spellings,
            target_words=self._stems[1].spellings,
        )
        folds, parts = self._folds[self._first_example :], []
        with progress("Looking for each word's translation", len(folds)) as advance:
            for fold in np.unique(folds):
                others = np.flatnonzero(self._folds[learnt] != fold)
                lexicon = Lexicon(*self._take(learnt[others]), links.take(others), self._cognates)
                rows = self._first_example + np.flatnonzero(folds == fold)
                parts.append(coverage_faults(lexicon, *self._take(rows), self._threads))
                advance(len(rows))
        faults = np.empty((len(folds), parts[0].shape[1]), dtype=np.float32)
        faults[np.argsort(folds, kind="stable")] = np.concatenate(parts)
        return np.split(faults, [self._first_noisy - self._first_example])
