"""Options for neural language models, which are costly and may look at the words around a span.

The cheap features first cut each source phrase's options down. Every span then gets its own copy of those
that are left, which the neural models rate where they stand, for the final ranking and the future costs.
"""

from collections.abc import Sequence

import numpy as np

from hybridmt.corpora.ngrams import MISSING
from hybridmt.lm.neural.examples import affiliations
from hybridmt.lm.neural.model import NeuralModel
from hybridmt.smt.decoder.options import Options, RankedOptions
from hybridmt.smt.features.language_model import LanguageModelFeature
from hybridmt.smt.features.neural_model import score_in_place
from hybridmt.smt.phrases.table import PhraseTable
from hybridmt.text.ragged import Ragged, offsets_of

SHORTLIST_FACTOR = 2  # the neural models rate this many times as many options as are searched


def place_options(
    table: PhraseTable,
    models: Sequence[NeuralModel],
    options: Options,
    ranked: RankedOptions,
    sentences: range,
) -> Options:
    """The ranked options of these sentences, as a batch of their own in which no two spans share any."""
    source = options.source.span(sentences)
    first_token = options.source.offsets[sentences.start]
    phrase_at = options.phrase_at[first_token : first_token + len(source.values)].copy()
    starts, widths = np.nonzero(phrase_at != MISSING)
    kept = ranked.best.take(phrase_at[starts, widths])
    phrase_at[starts, widths] = np.arange(len(starts))
    chosen, starts, widths = kept.values, np.repeat(starts, kept.lengths()), np.repeat(widths, kept.lengths())
    words, pairs = options.words.take(chosen), options.pairs[chosen]

    sentence_of = np.searchsorted(source.offsets, starts, side="right") - 1
    positions = affiliations(_links(table, pairs), widths + 1, words.offsets)
    positions += np.repeat(starts - source.offsets[sentence_of], words.lengths())
    features, estimates = [], options.lm_estimates[chosen]
    for column, neural in enumerate(models, start=len(options.language_models)):
        feature, estimates[:, column] = score_in_place(neural, source, sentence_of, words, positions)
        features.append(feature)
    return Options(
        source=source,
        phrase_at=phrase_at,
        offsets=kept.offsets,
        words=words,
        spellings=options.spellings,
        pairs=pairs,
        features=options.features[chosen],
        reordering_rows=options.reordering_rows[chosen],
        language_models=tuple(
            LanguageModelFeature(feature.model, feature.words.take(chosen))
            for feature in options.language_models
        ),
        lm_estimates=estimates,
        neural_models=tuple(features),
    )


def _links(table: PhraseTable, pairs: np.ndarray) -> Ragged:
    """A row per option. Copied and forced words have none."""
    in_table = pairs != MISSING
    links = table.link_sets.take(table.pairs.links[pairs[in_table]])
    counts = np.zeros(len(pairs), dtype=np.int64)
    counts[in_table] = links.lengths()
    return Ragged(links.values, offsets_of(counts))
