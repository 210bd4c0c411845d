"""A clean and a noisy corpus made from the bundled sample, for trying distillation without data."""

import numpy as np

from hybridmt.corpora.corpus import open_corpus
from hybridmt.recipes.nmt_data import Part, as_corpus
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import log
from hybridmt.runtime.steps import StepCache
from hybridmt.text.languages import Pair


def noisy_sample(cache: StepCache, pair: Pair, encoding: str) -> tuple[list[str], list[str]]:
    """Half of the sample as it is; and the other half, with as many misaligned or untranslated pairs."""
    if set(pair) != {"de", "en"}:
        raise UserError(f"The bundled sample is German-English. Give --clean and --noisy corpora for {pair}.")
    log.info(
        "No data was given, so this uses the bundled, model-written sample, and adds noise to half of it."
    )
    whole = Part(*open_corpus("sample:train", pair).read(), [])
    clean, rest = map(whole.take, np.array_split(np.arange(len(whole.source)), 2))
    spoilt = [rest.target[row - 1] if row % 4 else source for row, source in enumerate(rest.source)]
    noisy = Part(rest.source * 2, rest.target + spoilt, [])
    return [as_corpus(cache, pair, clean, "sample-clean", encoding)], [
        as_corpus(cache, pair, noisy, "sample-noisy", encoding)
    ]
