"""Word alignment as a cached step."""

from dataclasses import asdict
from pathlib import Path

from hybridmt.align.aligner import DENSE, AlignmentSettings, align_corpus
from hybridmt.core.arrays import digest_arrays, load_struct, save_struct
from hybridmt.runtime.steps import StepCache
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary

_VERSION = 1


def align_step(
    cache: StepCache,
    source: Ragged,
    target: Ragged,
    source_vocabulary: Vocabulary,
    target_vocabulary: Vocabulary,
    threads: int,
    settings: AlignmentSettings = DENSE,
) -> Ragged:
    """The links of each pair, as `align_corpus` gives them."""

    def work(folder: Path) -> None:
        links = align_corpus(
            source,
            target,
            threads,
            source_words=source_vocabulary.words,
            target_words=target_vocabulary.words,
            settings=settings,
        )
        save_struct(folder, links)

    data = digest_arrays(source, target, source_vocabulary.to_array(), target_vocabulary.to_array())
    step = cache.run("align", _VERSION, {"data": data, **asdict(settings)}, work)
    return load_struct(step.folder, Ragged)
