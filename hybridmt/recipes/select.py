"""`select`: the pairs, and the monolingual lines, that a text to be translated needs most."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from hybridmt.core.arrays import chunks
from hybridmt.corpora.corpus import corpus_files, open_corpus
from hybridmt.corpora.symptoms import symptoms
from hybridmt.recipes.pools import mono_spans, pair_spans, read_source, workplace
from hybridmt.recipes.selector import Chosen, Selector
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName, check_outputs, path_list, prefixed_files, replacing_file
from hybridmt.runtime.memory import limited_memory
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.progress import log
from hybridmt.runtime.shards import scheduled_by
from hybridmt.selection.settings import Parameters, Plan
from hybridmt.selection.spans import Span, file_spans
from hybridmt.text.languages import Pair

_BATCH_LINES = 100_000


@dataclass(frozen=True)
class SelectReport:
    pairs: Chosen
    mono: Chosen | None
    parameters: Parameters
    files: list[Path]


def _write_scores(path: Path, chosen: Chosen) -> None:
    columns = (chunks(column, _BATCH_LINES) for column in chosen.selection[:2])
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for lines, scores in zip(*columns, strict=True):
            file.writelines(map("{}\t{:.6f}\n".format, (lines + 1).tolist(), scores.tolist()))


def _warn_of_symptoms(pool: Sequence[list[Span]], pair: Pair, tokenized: bool) -> None:
    if tokenized or not pool[0]:
        return
    samples = (str(spans[0].read()[:100_000].data, "utf-8", "replace").split("\n") for spans in pool)
    for warning in symptoms(next(samples), next(samples), pair):
        if "lowercased" not in warning:  # selection ignores case
            log.warning("The pool %s", warning.replace("Use the raw text if you have it", "Give --tokenized"))


def select_data(
    pair: str,
    train: PathName | Sequence[PathName],
    test: PathName | Sequence[PathName],
    plan: Plan,
    out: PathName,
    *,
    mono: PathName | Sequence[PathName] = (),
    lm_sentences: int | None = None,
    tune_on: PathName | None = None,
    trials: int = 80,
    tokenized: bool = False,
    encoding: str = "utf-8",
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
) -> SelectReport:
    """Write the pairs of `train` that suit the source of `test` to `out`.SOURCE, .TARGET and .scores.

    `test` is a corpus, whose reference is never opened and need not exist, or a plain file. `lm_sentences`
    lines of `mono` go to `out`.lm.TARGET. With `tune_on`, the parameters are first searched on that corpus.
    `memory`, such as "6G", bounds how many shards run at once. `scheduler` sends them to a Dask cluster.
    """
    languages, threads = Pair.parse(pair), thread_count(threads)
    corpora = [open_corpus(spec, languages, encoding) for spec in path_list(train)]
    mono_paths = [Path(path).expanduser() for path in path_list(mono)]
    if bool(mono_paths) != bool(lm_sentences):
        raise UserError("--mono and --lm-sentences go together. Give both, or neither.")
    if tune_on and plan.at_random:
        raise UserError("--random has no parameters to search for. Leave it or --tune-on out.")
    sources = [read_source(spec, languages, encoding) for spec in path_list(test)]
    if not (corpora and sources):
        raise UserError("Selection needs a pool and a text to adapt to. Give --train and --test.")
    dev = [open_corpus(spec, languages, encoding) for spec in path_list(tune_on or ())]
    if dev and read_source(str(tune_on), languages, encoding).lines in [text.lines for text in sources]:
        raise UserError("--tune-on reads a reference, so it must not be the test set. Give it a dev set.")
    names = [*languages, "scores", *([f"lm.{languages.target}", "lm.scores"] if mono_paths else [])]
    files = prefixed_files(out, names)
    pool_files = [*corpus_files(corpora), *mono_paths]
    check_outputs(
        files, [*pool_files, *corpus_files(dev), *(path for text in sources for path in text.paths)]
    )

    # No file appears until all are whole.
    with limited_memory(memory), scheduled_by(scheduler), ExitStack() as stack:
        partials = [stack.enter_context(replacing_file(path)) for path in files]
        scratch, workers = stack.enter_context(workplace(pool_files, tokenized, threads))
        selector = Selector([None, None] if tokenized else languages, scratch, workers)
        pool, lm_pool = pair_spans(corpora, scratch, threads), mono_spans(mono_paths, encoding, scratch)
        _warn_of_symptoms(pool, languages, tokenized)
        if dev:
            plan = selector.tune(pool, dev[0], plan, trials)
        pairs = selector.pairs(pool, [line for text in sources for line in text.lines], plan, partials[:2])
        _write_scores(partials[2], pairs)
        lm = None
        if lm_sentences:
            targets = file_spans(partials[1], "utf-8", scratch)
            lm = selector.mono(lm_pool, targets, plan.for_language_model(lm_sentences), partials[3])
            _write_scores(partials[4], lm)
    return SelectReport(pairs, lm, plan.parameters, files)
