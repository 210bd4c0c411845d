"""`--select` in builds: a cached step that puts a selection in the place of the corpora.

It comes before the text is prepared, so the pool streams, and no reference can have a say in it.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from hybridmt.core.manifest import DataRecord
from hybridmt.corpora.corpus import Corpus, corpus_files, digest_text_files, open_corpus
from hybridmt.corpora.holdout import hold_out
from hybridmt.corpora.lines import file_batches
from hybridmt.recipes.pools import mono_spans, pair_spans, read_source, workplace
from hybridmt.recipes.prepare_reading import store_corpora
from hybridmt.recipes.selector import Selector
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import replacing_file
from hybridmt.runtime.progress import log
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.runtime.steps import StepCache, digest_json
from hybridmt.selection.settings import Budget, Parameters, Plan
from hybridmt.selection.spans import file_spans
from hybridmt.text.languages import Pair

_PAIRS, _HELD_OUT, _MONO, _REPORT = "selected", "held-out", "selected-mono", "report.json"


class SelectSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    select: int | None = Field(default=None, ge=1)  # pairs
    select_words: int | None = Field(default=None, ge=1)  # source tokens
    select_lm: int | None = Field(default=None, ge=1)  # lines
    select_random: bool = False

    @property
    def budget(self) -> Budget | None:
        if self.select and self.select_words:
            raise UserError("--select and --select-words both say how much to select. Give one of them.")
        size = self.select or self.select_words
        return Budget(size, in_words=not self.select) if size else None


class Corpora(NamedTuple):
    """What a build reads."""

    train: list[str]
    dev: list[str]
    mono: list[str]
    adapted_to: Sequence[DataRecord] = ()
    pool_pairs: int | None = None  # how many there were to select from


def _adaptation(
    pair: Pair, test: Sequence[str], adapt_to: Sequence[str], encoding: str
) -> tuple[list[str], list[DataRecord]]:
    if not (adapt_to or test):
        raise UserError("--select needs the text that is to be translated. Give --test or --adapt-to.")
    lines, records = [], []
    for spec in adapt_to or test:
        text = read_source(spec, pair, encoding).lines
        name, digest = Path(spec).name, digest_json(text)
        if not adapt_to:  # the digest by which `compare` knows a test set
            corpus = open_corpus(spec, pair, encoding)
            name, digest = corpus.name, corpus.digest()
        lines += text
        records.append(DataRecord(role="adapt", name=name, digest=digest, lines=len(text)))
    return lines, records


def _hold_out(corpora: Sequence[Corpus], most: int, files: Sequence[Path]) -> tuple[list[str], list[int]]:
    """Write the dev set that a build would hold out. Returns its source, and its pairs' lines in the pool."""
    with scratch_folder() as scratch:
        pool = store_corpora(scratch, "pool", corpora).whole
        source, target = pool.take(hold_out(*pool, most))
        dev = set(zip(source, target, strict=True))
        copies = [row for row, pair in enumerate(zip(*pool, strict=True)) if pair in dev]
        del pool  # a mapped file cannot be deleted on Windows
    for path, side in zip(files, (source, target), strict=True):
        path.write_bytes("".join(line + "\n" for line in side).encode())
    return source, copies


def _recode(path: Path, encoding: str) -> None:
    """The build reads all of its files in one encoding."""
    try:
        with replacing_file(path) as partial, partial.open("w", encoding=encoding, newline="\n") as file:
            file.writelines("\n".join([*lines, ""]) for lines in file_batches(path, "utf-8"))
    except UnicodeEncodeError as error:
        raise UserError(f"The pool has text that {encoding} cannot hold. Save all files as UTF-8.") from error


def select_corpora(
    cache: StepCache,
    pair: Pair,
    given: Corpora,
    test: Sequence[str],
    adapt_to: Sequence[str],
    settings: SelectSettings,
    *,
    dev_size: int = 5000,
    seed: int = 1,
    encoding: str = "utf-8",
    threads: int = 1,
) -> Corpora:
    """`given`, cut down to what the dev source needs, and `adapt_to` or else the source of `test`."""
    budget = settings.budget
    if not budget and (adapt_to or (settings.select_random and not settings.select_lm)):
        raise UserError("--adapt-to and --select-random say how to select. Give --select too.")
    if adapt_to and settings.select_random:
        raise UserError(
            "--select-random adapts to no text, so --adapt-to would do nothing. Leave one of them out."
        )
    if not budget and not settings.select_lm:
        return given
    if not budget and not given.mono:
        raise UserError("--select-lm has no text to select from. Give --mono, or --select too.")
    is_adapted = budget and not settings.select_random
    wanted, records = _adaptation(pair, test, adapt_to, encoding) if is_adapted else ([], [])
    # Weights that are tuned on sentences with less coverage than the test's would not suit the test.
    wanted += [line for spec in given.dev for line in read_source(spec, pair, encoding).lines]
    corpora = [open_corpus(spec, pair, encoding) for spec in given.train]
    mono = [Path(path).expanduser() for path in given.mono] if settings.select_lm else []
    plan = Plan(budget or Budget(1), Parameters(), at_random=settings.select_random, seed=seed)

    def work(folder: Path) -> None:
        log.info("Selecting data%s.", " at random" if plan.at_random else " with parfda")
        with workplace([*corpus_files(corpora), *mono], False, threads) as (scratch, workers):
            selector, pool = Selector(pair, scratch, workers), pair_spans(corpora, scratch, threads)
            lm_pool, targets, pool_pairs = mono_spans(mono, encoding, scratch), pool[1], None
            taken: list[int] = []
            if budget:
                held_out: list[str] = []
                if not given.dev:
                    held_out, taken = _hold_out(
                        corpora, dev_size, [folder / f"{_HELD_OUT}.{x}" for x in pair]
                    )
                files = [folder / f"{_PAIRS}.{language}" for language in pair]
                chosen = selector.pairs(pool, wanted + held_out, plan, files, taken)
                # The targets of the pairs that were left are LM text too.
                lm_pool, taken = pool[1] + lm_pool, taken + chosen.selection.lines.tolist()
                targets, pool_pairs = file_spans(files[1], "utf-8", scratch), chosen.pool_lines
            if settings.select_lm:
                selector.mono(
                    lm_pool, targets, plan.for_language_model(settings.select_lm), folder / _MONO, taken
                )
        if encoding != "utf-8":
            for path in list(folder.iterdir()):
                _recode(path, encoding)
        (folder / _REPORT).write_text(json.dumps(pool_pairs), encoding="utf-8")

    inputs = {
        "pair": pair,
        "pool": [corpus.digest() for corpus in corpora],
        "mono": [digest_text_files([path], encoding) for path in mono],
        "wanted": digest_json(wanted),
        "held out": 0 if given.dev else dev_size,
        "settings": settings.model_dump() | vars(plan.parameters) | {"seed": seed, "encoding": encoding},
    }
    folder = cache.run("select", 1, inputs, work).folder
    return Corpora(
        train=[str(folder / _PAIRS)] if budget else given.train,
        dev=[str(folder / _HELD_OUT)] if budget and not given.dev else given.dev,
        mono=[str(folder / _MONO)] if settings.select_lm else given.mono,
        adapted_to=records,
        pool_pairs=json.loads((folder / _REPORT).read_text(encoding="utf-8")),
    )
