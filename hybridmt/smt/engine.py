"""The native engine: a phrase-based model and its decoder, behind the interface that tuning uses."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hybridmt.core.nbest import NBestLists
from hybridmt.core.protocols import Source, Weights
from hybridmt.core.residence import within_budget
from hybridmt.lm.neural.model import NeuralModel
from hybridmt.runtime.parallel import shard_ranges
from hybridmt.runtime.shards import shard_map
from hybridmt.smt.decoder.cube_pruning import Limits
from hybridmt.smt.decoder.decode import Decoded, decode
from hybridmt.smt.decoder.options import Options, RankedOptions, collect_options, rank_options
from hybridmt.smt.decoder.placing import SHORTLIST_FACTOR, place_options
from hybridmt.smt.decoder.settings import SearchSettings
from hybridmt.smt.features.scorer import Scorer
from hybridmt.smt.model import UNKNOWN_WORDS, PhraseModel
from hybridmt.smt.phrases.table import PhraseTable
from hybridmt.text.ragged import Ragged, offsets_of

_SHARD_SENTENCES = 24


class _Search(NamedTuple):
    """What all shards of a batch share."""

    table: PhraseTable
    neural_models: tuple[NeuralModel, ...]
    options: Options
    ranked: RankedOptions
    scorer: Scorer
    weights: np.ndarray
    option_limit: int
    limits: Limits
    size: int


class NativeEngine:
    def __init__(self, model: PhraseModel, settings: SearchSettings, threads: int = 1) -> None:
        self.model, self.settings, self.threads = model, settings, threads
        self._recent: tuple[list[Source], Options] | None = None

    def nbest(
        self, sources: Sequence[Source], weights: Weights, size: int, effort: float = 1.0
    ) -> NBestLists:
        """Up to `size` distinct translations of each source, best first. There must be a source."""
        model = self.model
        with within_budget(model.table, *model.language_models.values()):
            return self._nbest(sources, weights, size, effort)

    def _nbest(self, sources: Sequence[Source], weights: Weights, size: int, effort: float) -> NBestLists:
        """Find and rank the options of the whole batch, and then search it in shards."""
        model, layout, settings = self.model, self.model.layout, self.settings
        options, vector = self._options(sources), layout.flatten(weights)
        first_limit = settings.option_limit * (SHORTLIST_FACTOR if model.neural_models else 1)
        first_ranking = rank_options(options, model.table.reordering, vector, first_limit)
        limits = Limits(
            max(1, round(settings.pop_limit * effort)),
            settings.distortion_limit,
            score_unit=float(np.abs(vector[~layout.columns(UNKNOWN_WORDS)]).sum()) or 1.0,
        )
        search = _Search(
            model.table,
            tuple(model.neural_models.values()),
            replace(options, spellings=[]),
            *first_ranking,
            vector,
            settings.option_limit,
            limits,
            size,
        )
        shards = shard_ranges(len(sources), _SHARD_SENTENCES)
        work = partial(_decode_shard, search)
        parts, words, derivations = zip(*shard_map(work, shards, min(self.threads, len(shards))), strict=True)
        return NBestLists(
            offsets=offsets_of(np.concatenate([part.list_sizes for part in parts])),
            words=Ragged.concatenate(words),
            spellings=options.spellings,
            features=np.concatenate([part.features for part in parts]),
            scores=np.concatenate([part.scores for part in parts]),
            layout=layout,
            derivations=Ragged.concatenate(derivations),
        )

    def _options(self, sources: Sequence[Source]) -> Options:
        """Tuning asks for the same sentences again and again, so the last batch's options are kept."""
        batch = [Source(tuple(source.tokens), tuple(source.forced)) for source in sources]
        recent = self._recent
        if recent is None or recent[0] != batch:
            options = collect_options(self.model, batch, self.settings.candidate_limit, self.threads)
            recent = self._recent = batch, options
        return recent[1]


def _decode_shard(search: _Search, sentences: range) -> tuple[Decoded, Ragged, Ragged]:
    options, ranked, scorer = search.options, search.ranked, search.scorer
    if search.neural_models:
        options = place_options(search.table, search.neural_models, options, ranked, sentences)
        ranked, scorer = rank_options(options, search.table.reordering, search.weights, search.option_limit)
        sentences = range(len(sentences))
    decoded = decode(options, ranked, scorer, sentences, search.size, search.limits)
    return decoded, *_spell(options, decoded)


def _spell(options: Options, decoded: Decoded) -> tuple[Ragged, Ragged]:
    """Each translation's words and its derivation."""
    phrase_offsets = offsets_of(decoded.phrase_counts)
    phrase_words = options.words.take(decoded.phrases[:, 0])
    spans = np.empty(decoded.phrases.shape, dtype=np.int16)
    spans[:, :2], spans[:, 2] = decoded.phrases[:, 1:], phrase_words.lengths()
    return Ragged(phrase_words.values, phrase_words.offsets[phrase_offsets]), Ragged(spans, phrase_offsets)
