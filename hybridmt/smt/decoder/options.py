"""Translation options: what each span of a batch of sentences may become."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hybridmt.core.protocols import ForcedSpan, Source
from hybridmt.corpora.ngrams import MISSING, ROOT
from hybridmt.runtime.kernels import kernel
from hybridmt.smt.features.language_model import LanguageModelFeature, score_alone
from hybridmt.smt.features.neural_model import NeuralFeature
from hybridmt.smt.features.scorer import LM_SCORES, OPTION, Scorer
from hybridmt.smt.model import UNKNOWN_WORD_VALUE, PhraseModel
from hybridmt.smt.phrases.table import NO_REORDERING, PhraseTable
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.vocabulary import UNKNOWN

_NEURAL_GUESS = -3.0  # a word's log probability, until a neural model has been asked


@dataclass(frozen=True)
class Options:
    """All that does not depend on the weights. Spans with the same words share one source phrase."""

    source: Ragged  # the batch's tokens
    phrase_at: np.ndarray  # [token, length - 1]: the source phrase that starts there, or MISSING
    offsets: np.ndarray  # source phrase p has the options offsets[p] : offsets[p + 1]
    words: Ragged
    spellings: list[str]  # the target vocabulary, then the words that only this batch has
    pairs: np.ndarray  # each option's row in the phrase table, or MISSING
    features: np.ndarray
    reordering_rows: np.ndarray
    language_models: tuple[LanguageModelFeature, ...]
    lm_estimates: np.ndarray  # [option, model]: the n-gram models, then the neural ones
    neural_models: tuple[NeuralFeature, ...] = ()  # only once the options are placed


class RankedOptions(NamedTuple):
    """The options worth searching under one set of weights."""

    sentence_offsets: np.ndarray
    phrase_at: np.ndarray
    best: Ragged  # per source phrase, its options by falling estimate


def collect_options(
    model: PhraseModel, sources: Sequence[Source], candidate_limit: int, threads: int = 1
) -> Options:
    table = model.table
    tokens = Ragged.from_rows(model.source_vocabulary.encode(source.tokens) for source in sources)
    forced = [
        ForcedSpan(offset + span.start, offset + span.end, span.target)
        for source, offset in zip(sources, tokens.offsets.tolist(), strict=False)
        for span in _checked_spans(source)
    ]
    is_forced = np.zeros(len(tokens.values), dtype=np.bool_)
    for span in forced:
        is_forced[span.start : span.end] = True
    free = Ragged(np.where(is_forced, UNKNOWN, tokens.values), tokens.offsets)  # no phrase contains UNKNOWN
    phrase_at = _match_spans(table, free, width=max((span.end - span.start for span in forced), default=1))
    matched = phrase_at != MISSING
    nodes, phrase_at[matched] = np.unique(phrase_at[matched], return_inverse=True)

    # A word that has no translation of its own is copied. Copied and forced spans have one option each.
    source_words = [token for source in sources for token in source.tokens]
    untranslatable = np.flatnonzero(~matched[:, 0] & ~is_forced).tolist()
    single = [*forced, *(ForcedSpan(at, at + 1, (source_words[at],)) for at in untranslatable)]
    for phrase, span in enumerate(single, start=len(nodes)):
        phrase_at[span.start, span.end - span.start - 1] = phrase
    single_words, spellings = _encode_targets(model, single)

    counts = np.minimum(table.offsets[nodes + 1] - table.offsets[nodes], candidate_limit)
    offsets = offsets_of(np.concatenate([counts, np.ones(len(single), dtype=np.int64)]))
    pairs = np.repeat(table.offsets[nodes] - offsets[: len(nodes)], counts) + np.arange(offsets[len(nodes)])
    words = Ragged.concatenate([table.targets.spell(table.pairs.targets[pairs]), single_words])
    # The table's scores, then the word penalty, the phrase penalty and unknown words: see `starting_weights`.
    features = np.zeros((words.row_count, table.pairs.scores.shape[1] + 3), dtype=np.float32)
    features[: len(pairs), :-3] = table.pairs.scores[pairs]
    features[:, -3], features[:, -2] = -words.lengths(), 1
    features[len(pairs) + len(forced) :, -1] = UNKNOWN_WORD_VALUE
    tokens_of = {
        name: classes.encode_options(table, np.repeat(nodes, counts), pairs, words)
        for name, classes in model.classes.items()
    }
    alone = [
        score_alone(lm, tokens_of.get(name, words), threads) for name, lm in model.language_models.items()
    ]
    guesses = [_NEURAL_GUESS * words.lengths() for _ in model.neural_models]
    return Options(
        tokens,
        phrase_at,
        offsets,
        words,
        spellings,
        np.append(pairs, np.full(len(single), MISSING)),
        features,
        np.append(table.pairs.reordering[pairs], np.full(len(single), NO_REORDERING)),
        tuple(feature for feature, _ in alone),
        np.column_stack([*(estimates for _, estimates in alone), *guesses]),
    )


def _checked_spans(source: Source) -> list[ForcedSpan]:
    spans, free_from = sorted(source.forced), 0
    for span in spans:
        if not free_from <= span.start < span.end <= len(source.tokens):
            raise ValueError("Forced spans must lie inside the sentence and must not overlap.")
        free_from = span.end
    return spans


def _match_spans(table: PhraseTable, tokens: Ragged, width: int) -> np.ndarray:
    """[token, length - 1]: the source node of each span that has translations. At least `width` columns."""
    sentence_end = np.repeat(tokens.offsets[1:], tokens.lengths())
    starts = np.arange(len(tokens.values))
    nodes = np.full(len(starts), ROOT)
    columns: list[np.ndarray] = []
    while len(starts) or len(columns) < width:
        nodes = table.sources.children(nodes, tokens.values[starts + len(columns)])
        starts, nodes = starts[nodes != MISSING], nodes[nodes != MISSING]
        columns.append(np.full(len(tokens.values), MISSING, dtype=np.int32))
        columns[-1][starts] = np.where(table.offsets[nodes + 1] > table.offsets[nodes], nodes, MISSING)
        goes_on = starts + len(columns) < sentence_end[starts]
        starts, nodes = starts[goes_on], nodes[goes_on]
    return np.column_stack(columns)


def _encode_targets(model: PhraseModel, spans: list[ForcedSpan]) -> tuple[Ragged, list[str]]:
    """The spans' target words as ids, with new ids past the vocabulary's for the words that it lacks."""
    known, size = model.target_vocabulary.ids, len(model.target_vocabulary)
    new: dict[str, int] = {}
    words = Ragged.from_rows(
        [known.get(word) or new.setdefault(word, size + len(new)) for word in span.target] for span in spans
    )
    return words, [*model.target_vocabulary.words, *new] if new else model.target_vocabulary.words


def rank_options(
    options: Options, reordering: np.ndarray, weights: np.ndarray, option_limit: int
) -> tuple[RankedOptions, Scorer]:
    """Each source phrase's best options under these weights, and what the search scores them with."""
    own_weights, context_weights = np.split(weights, [options.features.shape[1]])
    scored = np.empty(len(options.features), dtype=OPTION)
    # einsum and not matmul, since the order of BLAS's sums depends on the machine's core count.
    scored["score"] = np.einsum("of,f->o", options.features, own_weights)
    scored["estimate"] = scored["score"] + np.einsum(
        "om,m->o", options.lm_estimates, context_weights[LM_SCORES:]
    )
    scored["reordering_row"] = options.reordering_rows
    offsets = offsets_of(np.minimum(np.diff(options.offsets), option_limit))
    best = Ragged(np.empty(offsets[-1], dtype=np.int32), offsets)
    _keep_best(scored, options.offsets, best)
    return (
        RankedOptions(options.source.offsets, options.phrase_at, best),
        Scorer(
            scored,
            reordering,
            options.language_models or None,
            options.neural_models or None,
            context_weights,
        ),
    )


@kernel
def _keep_best(scored: np.ndarray, offsets: np.ndarray, best: Ragged) -> None:
    """An insertion sort per source phrase, in which the options past its limit fall off the end."""
    for phrase in range(len(offsets) - 1):
        kept = best.values[best.offsets[phrase] : best.offsets[phrase + 1]]
        for option in range(offsets[phrase], offsets[phrase + 1]):
            place = min(option - offsets[phrase], len(kept))
            while place > 0 and scored[kept[place - 1]]["estimate"] < scored[option]["estimate"]:
                if place < len(kept):
                    kept[place] = kept[place - 1]
                place -= 1
            if place < len(kept):
                kept[place] = option
