"""From a pool on disk to files of chosen lines, for `select` and for builds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hybridmt.corpora.corpus import Corpus
from hybridmt.recipes.pools import pair_spans
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import log
from hybridmt.selection.settings import Plan
from hybridmt.selection.spans import Span, line_spans
from hybridmt.selection.workers import Workers

if TYPE_CHECKING:
    from hybridmt.selection.parfda import Selection
    from hybridmt.selection.words import Text

Sides = Sequence[list[Span]]


class Chosen(NamedTuple):
    selection: Selection
    pool_lines: int
    pool_words: int
    passed_over: int  # lines that are blank on a side, or were excluded
    shards: int


@dataclass(frozen=True)
class Selector:
    """Its methods import the kernels, so that the workers are already starting while numba loads here."""

    languages: Sequence[str | None]  # None if the text is tokenised
    scratch: Path
    workers: Workers

    def _texts(self, side: int, spans: list[Span]) -> list[Text]:
        from hybridmt.selection.words import texts_of

        return texts_of(spans, self.languages[side])

    def tune(self, pool: Sides, dev: Corpus, plan: Plan, trials: int) -> Plan:
        """The plan with the parameters under which a selection for `dev` covers most of its reference."""
        from hybridmt.selection.parfda import indexed
        from hybridmt.selection.search import search_parameters
        from hybridmt.selection.words import all_words

        source, reference = map(self._texts, (0, 1), pair_spans([dev], self.scratch, 1))
        if not (all_words(reference).lengths() > 1).any():
            raise UserError(
                f"{dev.name} has no reference with two words or more, so the search has nothing to cover. "
                "Give --tune-on translated sentences."
            )
        with indexed(list(map(self._texts, (0, 1), pool)), source, plan, self.scratch, self.workers) as index:
            done = search_parameters(index, reference, plan, trials, self.workers)
        before = next(trial.coverage for trial in done if trial.parameters == plan.parameters)
        log.info("The search took bigram tcov on %s from %.4f to %.4f.", dev.name, before, done[0].coverage)
        return replace(plan, parameters=done[0].parameters)

    def pairs(
        self, pool: Sides, wanted: list[str], plan: Plan, files: Sequence[Path], excluded: Sequence[int] = ()
    ) -> Chosen:
        """Write the pairs that suit the source lines `wanted`, a side to each file."""
        chosen = self._choose((0, 1), pool, line_spans(wanted, self.scratch), plan, files, excluded)
        if not np.isfinite(chosen.selection.log_scores).any():
            log.warning("The pool shares no word with the text to adapt to. Check --pair and the files.")
        return chosen

    def mono(
        self, pool: list[Span], wanted: list[Span], plan: Plan, file: Path, excluded: Sequence[int] = ()
    ) -> Chosen:
        """Write the target-language lines that suit the target-language text `wanted`."""
        return self._choose((1,), [pool], wanted, plan, [file], excluded)

    def _choose(
        self,
        sides: Sequence[int],
        pool: Sides,
        wanted: list[Span],
        plan: Plan,
        files: Sequence[Path],
        excluded: Sequence[int],
    ) -> Chosen:
        from hybridmt.selection.parfda import chosen_text, indexed, select

        texts, name = list(map(self._texts, sides, pool)), "pairs" if len(sides) > 1 else "lines of LM text"
        with indexed(
            texts, self._texts(sides[0], wanted), plan, self.scratch, self.workers, excluded
        ) as index:
            if not index.usable_lines and not len(excluded):
                raise UserError(f"There are no {name} to select from, or only blank ones. Check the files.")
            selection = select(index, plan, self.workers)
            for number, (spans, path) in enumerate(zip(pool, files, strict=True)):
                with path.open("wb") as file:
                    file.writelines(chosen_text(index, number, spans, selection.lines))
        if plan.budget.costs(selection.lengths).sum() < plan.budget.size:
            log.warning(
                "The pool has less than was asked for, so all %d %s are kept.", index.usable_lines, name
            )
        lines = int(index.run_starts[-1])
        return Chosen(selection, lines, index.words, lines - index.usable_lines, index.shards)
