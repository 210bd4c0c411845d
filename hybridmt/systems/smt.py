"""A phrase-based system on the native engine."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from hybridmt.core.arrays import load_array, load_struct
from hybridmt.core.manifest import MANIFEST, Manifest
from hybridmt.core.nbest import NBestLists
from hybridmt.core.protocols import Candidate
from hybridmt.corpora.lines import MAX_LINE_BYTES
from hybridmt.lm.automaton import LanguageModel
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.parallel import shard_ranges
from hybridmt.smt.decoder.settings import MAX_LIST_SIZE, SearchSettings
from hybridmt.smt.engine import NativeEngine
from hybridmt.smt.model import PhraseModel
from hybridmt.smt.phrases.table import PhraseTable
from hybridmt.systems.text_wrapper import PreparedLine, TextWrapper
from hybridmt.text.languages import Pair
from hybridmt.text.vocabulary import Vocabulary
from hybridmt.tuning.mbr import choose_by_mbr

# The components' names, which are their subfolders, and their kinds.
TEXT, VOCABULARY, PHRASES, LEXICON = "text", "vocabulary", "phrases", "lexicon"
NGRAM_LM = "ngram_lm"
VOCABULARY_FILES = ("source.npy", "target.npy")

_BATCH_HYPOTHESES, _BATCH_SEGMENTS = 100_000, 2_000  # whichever comes first bounds the memory


class SmtSystem:
    def __init__(self, folder: Path, manifest: Manifest, threads: int) -> None:
        self.folder, self.manifest = folder, manifest
        try:
            self.wrapper = TextWrapper.load(
                folder / TEXT, Pair(manifest.source, manifest.target), manifest.text
            )
            settings = SearchSettings.model_validate(manifest.search)
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(
                f"{folder / MANIFEST}: search setting {fault['loc'][0]}: {fault['msg']}."
            ) from error
        except KeyError as error:
            raise UserError(f"{folder / MANIFEST} lacks the text setting {error}. Build it again.") from error
        source, target = (
            Vocabulary.from_array(load_array(folder / VOCABULARY / f)) for f in VOCABULARY_FILES
        )
        language_models = {
            name: load_struct(folder / name, LanguageModel)
            for name, component in manifest.components.items()
            if component.kind == NGRAM_LM
        }
        if not language_models:
            raise UserError(f"{folder / MANIFEST} names no language model. Build the system again.")
        model = PhraseModel(source, target, load_struct(folder / PHRASES, PhraseTable), language_models)
        model.layout.flatten(manifest.weights)  # refuse weights that do not fit, before any text is read
        self.engine = NativeEngine(model, settings, threads)

    def translate(self, lines: Iterable[str], *, tokenized: bool = False) -> list[str]:
        """One line out for each line in. With `tokenized`, both are the engine's own tokens."""
        prepared = self._prepare(lines, tokenized)
        size = self.engine.settings.mbr_size
        outputs = (
            lists.tokens(chosen)
            for lists in self._decode(prepared, size)
            for chosen in (
                choose_by_mbr(lists, threads=self.engine.threads) if size > 1 else lists.offsets[:-1]
            )
        )
        return [self.wrapper.restore(line, list(islice(outputs, len(line.segments)))) for line in prepared]

    def nbest(self, lines: Iterable[str], size: int, *, tokenized: bool = False) -> list[list[Candidate]]:
        """Up to `size` translations of each line, highest model score first."""
        if not 1 <= size <= MAX_LIST_SIZE:
            raise UserError(f"An n-best list has 1 to {MAX_LIST_SIZE:,} entries, not {size:,}.")
        prepared = self._prepare(lines, tokenized)
        segments = (
            (lists, lists.hypotheses(sentence))
            for lists in self._decode(prepared, size)
            for sentence in range(len(lists.offsets) - 1)
        )
        return [self._candidates(line, list(islice(segments, len(line.segments))), size) for line in prepared]

    def _prepare(self, lines: Iterable[str], tokenized: bool) -> list[PreparedLine]:
        if isinstance(lines, str):
            raise TypeError("Give a list of lines, such as [text], and not one string.")
        lines = list(lines)
        for number, line in enumerate(lines, start=1):
            if not isinstance(line, str):
                raise TypeError(f"Line {number} is {type(line).__name__}, not str.")
            if len(line) > MAX_LINE_BYTES:
                raise UserError(f"Line {number} is longer than 1 MB. Put each sentence on its own line.")
        return self.wrapper.prepare(lines, tokenized)

    def _decode(self, prepared: list[PreparedLine], size: int) -> Iterator[NBestLists]:
        segments = [segment for line in prepared for segment in line.segments]
        for batch in shard_ranges(len(segments), min(_BATCH_HYPOTHESES // size, _BATCH_SEGMENTS)):
            yield self.engine.nbest(segments[batch.start : batch.stop], self.manifest.weights, size)

    def _candidates(
        self, line: PreparedLine, segments: list[tuple[NBestLists, range]], size: int
    ) -> list[Candidate]:
        """A line's n-best list. In a line of several segments, each entry departs from the best in one."""
        layout = self.engine.model.layout
        tokens = [lists.tokens(rows[0]) for lists, rows in segments]
        features = sum((lists.features[rows[0]] for lists, rows in segments), np.zeros(layout.size))
        score = float(sum(lists.scores[rows[0]] for lists, rows in segments))
        detours = sorted(
            (float(lists.scores[rows[0]] - lists.scores[row]), number, row)
            for number, (lists, rows) in enumerate(segments)
            for row in rows[1:]
        )
        candidates = [Candidate(self.wrapper.restore(line, tokens), layout.name(features), score)]
        for loss, number, row in detours[: size - 1]:
            lists, rows = segments[number]
            text = self.wrapper.restore(line, [*tokens[:number], lists.tokens(row), *tokens[number + 1 :]])
            values = features - lists.features[rows[0]] + lists.features[row]
            candidates.append(Candidate(text, layout.name(values), score - loss))
        return candidates
