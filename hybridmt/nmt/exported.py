"""Running a model that was exported to CTranslate2."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from hybridmt.nmt.hypotheses import Hypothesis, length_limit
from hybridmt.nmt.settings import Blueprint
from hybridmt.nmt.subwords import END, NEVER_WRITTEN, START
from hybridmt.runtime.errors import UserError
from hybridmt.text.ragged import Ragged

_MOST_BATCH_TOKENS, _LEAST_BATCH_TOKENS = 1280, 384  # source tokens times the beam
_LEAST_BATCHES = 8  # a thread takes a whole batch, so even a few lines must make several
_SCORED_PAIRS, _SCORED_TOKENS = 5000, 256  # in one call, and in one batch


class ExportedModel:
    def __init__(self, folder: Path, spellings: list[str], blueprint: Blueprint, threads: int) -> None:
        self._spellings, self._ids = spellings, {piece: number for number, piece in enumerate(spellings)}
        self._source_prefix = self._pieces(blueprint.source_prefix)
        self._forced = [spellings[START]] if blueprint.end_before_start else []
        try:
            self.translator = ctranslate2.Translator(str(folder), inter_threads=threads, intra_threads=1)
        except (RuntimeError, ValueError) as error:
            raise UserError(f"CTranslate2 cannot load {folder}: {error}. Copy or build it again.") from error

    def _pieces(self, ids: Iterable[int]) -> list[str]:
        return [self._spellings[piece] for piece in ids]

    def _sources(self, sources: Ragged) -> list[list[str]]:
        return [self._source_prefix + self._pieces(row) for row in sources.rows()]

    def beam_search(self, sources: Ragged, beam: int, size: int | None = None) -> list[list[Hypothesis]]:
        """As `search.beam_search`. With `size`, those past the best `size` may be left out."""
        lengths, forced = sources.lengths(), self._forced
        order = np.argsort(-lengths, kind="stable")
        tokens = np.clip(beam * lengths.sum() // _LEAST_BATCHES, _LEAST_BATCH_TOKENS, _MOST_BATCH_TOKENS)
        pending: list[Any] = []
        while len(pending) < len(order):
            longest = int(lengths[order[len(pending)]])
            rows = order[len(pending) :][: max(tokens // (beam * longest), 1)]
            pending += self.translator.translate_batch(
                self._sources(sources.take(rows)),
                [forced] * len(rows) if forced else None,
                asynchronous=True,
                beam_size=beam,
                num_hypotheses=beam if forced else size or beam,  # a forced piece can change their order
                return_scores=True,
                return_end_token=True,
                suppress_sequences=[[piece] for piece in self._pieces(NEVER_WRITTEN)],
                max_input_length=0,  # the defaults would cut input and output short without a word
                min_decoding_length=len(forced) + 1,
                max_decoding_length=len(forced) + length_limit(longest),
            )
        results = (pending[place].result() for place in np.argsort(order))
        return list(map(self._hypotheses, results, length_limit(lengths).tolist()))

    def _hypotheses(self, result: Any, limit: int) -> list[Hypothesis]:
        found = []
        for pieces, score in zip(result.hypotheses, result.scores, strict=True):
            ids = [self._ids[piece] for piece in pieces[len(self._forced) :]]
            # A forced piece costs nothing, but CTranslate2 counts it in the length.
            score *= len(pieces) / len(ids)
            found.append(Hypothesis([piece for piece in ids if piece != END][:limit], score))
        return sorted(found, key=lambda hypothesis: -hypothesis.score)

    def token_losses(self, sources: Ragged, targets: Ragged) -> np.ndarray:
        """As `scoring.token_losses`. Every row ends in END."""
        losses = np.empty(len(targets.values), dtype=np.float32)
        order = np.lexsort((sources.lengths(), targets.lengths()))
        for start in range(0, len(order), _SCORED_PAIRS):
            rows = order[start : start + _SCORED_PAIRS]
            results = self.translator.score_batch(
                self._sources(sources.take(rows)),
                # CTranslate2 adds the END.
                [self._forced + self._pieces(row[:-1]) for row in targets.take(rows).rows()],
                max_batch_size=_SCORED_TOKENS,
                batch_type="tokens",
                max_input_length=0,
            )
            for row, result in zip(rows.tolist(), results, strict=True):
                losses[targets.offsets[row] : targets.offsets[row + 1]] = result.log_probs[
                    len(self._forced) :
                ]
        return -losses


def exported_losses(job: tuple[Path, list[str], Blueprint, Ragged, Ragged]) -> np.ndarray:
    """The loss of each target token, given ExportedModel's arguments, sources and targets."""
    return ExportedModel(*job[:3], threads=1).token_losses(*job[3:])
