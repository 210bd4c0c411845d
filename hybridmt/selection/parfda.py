"""parfda: deal the pool into shards at random, run FDA on each with its share of the budget, and merge.

The pool is matched against the features once, a run of lines at a time, into a folder of arrays that all
workers map. Each run is stored shard by shard, so that a worker reads only its own part.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.core.arrays import load_array, load_struct, save_array, save_struct
from hybridmt.runtime.files import replacing_folder
from hybridmt.runtime.progress import progress
from hybridmt.selection.fda import Rows, first_log_values, greedy
from hybridmt.selection.features import Features, features_of, match
from hybridmt.selection.settings import Plan
from hybridmt.selection.spans import Span
from hybridmt.selection.words import Text
from hybridmt.selection.workers import Workers
from hybridmt.text.ragged import Ragged, offsets_of

Pool = Sequence[Sequence[Text]]  # the source's runs of lines and, unless it is monolingual, the target's
_FEATURES, _COUNTS = "features", "counts.npy"
_BATCH_LINES = 200_000
_BYTES_PER_LINE, _BYTES_PER_FEATURE = 120, 50  # of FDA's queue and values


class Selection(NamedTuple):
    """Best first."""

    lines: np.ndarray  # their numbers in the pool, from 0
    log_scores: np.ndarray
    lengths: np.ndarray  # in source words


class Index(NamedTuple):
    """A pool, matched against the text to adapt to."""

    folder: Path
    run_starts: np.ndarray  # the number of each run's first line, and then of all lines
    shards: int
    words: int  # on the source side
    usable_lines: int  # not excluded, and with words on every side
    usable_words: int
    shard_bytes: int  # the memory that selecting from one shard takes


class _Lines(NamedTuple):
    number: int
    first_line: int
    sides: Sequence[Text]
    excluded: np.ndarray


class _Run(NamedTuple):
    rows: Rows
    lines: np.ndarray


def _shard_rows(count: int, shard: int, shards: int) -> range:
    return range(count * shard // shards, count * (shard + 1) // shards)


def _index_run(folder: Path, shards: int, seed: int, run: _Lines) -> tuple[np.ndarray, np.ndarray]:
    number, first_line, sides, excluded = run
    count = sides[0].span.row_count
    order = np.random.default_rng([seed, number]).permutation(count)
    for rows in (_shard_rows(count, shard, shards) for shard in range(shards)):
        order[rows.start : rows.stop].sort()
    words, starts = zip(*(side.words(order) for side in sides), strict=True)
    features, counts = match(words[0], load_struct(folder / _FEATURES, Features))
    lengths = words[0].lengths() * (words[-1].lengths() > 0)
    lengths[np.isin(order + first_line, excluded)] = 0
    targets = Ragged(np.empty(0, dtype=np.int32), np.zeros(count + 1, dtype=np.int64))
    if len(sides) > 1:
        targets = Ragged(words[1].values.astype(np.int32), words[1].offsets)
    with replacing_folder(folder / str(number)) as stored:  # a cluster may run this twice
        save_struct(stored, _Run(Rows(features, targets, lengths), order + first_line))
        for side, line_starts in enumerate(starts):
            save_array(stored / f"starts{side}.npy", line_starts)
    needs = (
        2 * (features.values.nbytes + targets.values.nbytes) + _BYTES_PER_LINE * count
    )  # read, then joined
    return counts, np.array([len(words[0].values), np.count_nonzero(lengths), lengths.sum(), needs])


@contextmanager
def indexed(
    pool: Pool,
    wanted: Sequence[Text],
    plan: Plan,
    scratch: Path,
    workers: Workers,
    excluded: Sequence[int] = (),
) -> Iterator[Index]:
    """Match the pool against the n-grams of `wanted`. The lines `excluded` cannot be selected."""
    starts = offsets_of([text.span.row_count for text in pool[0]])
    unwanted = np.sort(np.array(excluded, dtype=np.int64))
    unwanted_by_run = np.split(unwanted, np.searchsorted(unwanted, starts[1:-1]))
    shards = plan.shard_count(int(starts[-1]))
    features = features_of(wanted, plan.parameters.order)
    counts, sizes = np.zeros(len(features.orders), dtype=np.int64), np.zeros(4, dtype=np.int64)
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        save_struct(folder / _FEATURES, features)
        runs = [
            _Lines(number, int(starts[number]), sides, unwanted_by_run[number])
            for number, sides in enumerate(zip(*pool, strict=True))
        ]
        with progress("Reading the pool", len(runs)) as advance:
            for run_counts, run_sizes in workers.map(partial(_index_run, folder, shards, plan.seed), runs):
                counts += run_counts
                sizes += run_sizes
                advance(1)
        save_array(folder / _COUNTS, counts)
        sizes[-1] = sizes[-1] // shards + _BYTES_PER_FEATURE * len(counts)
        yield Index(folder, starts, shards, *sizes.tolist())


def _load_shard(index: Index, shard: int) -> _Run:
    features: list[Ragged] = []
    targets: list[Ragged] = []
    lengths, lines = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for number in range(len(index.run_starts) - 1):
        run = load_struct(index.folder / str(number), _Run)
        rows = _shard_rows(len(run.lines), shard, index.shards)
        # Copies, because every mapped array holds a file open.
        for parts, text in ((features, run.rows.features), (targets, run.rows.targets)):
            part = text.span(rows)
            parts.append(Ragged(part.values.copy(), part.offsets))
        lengths.append(run.rows.lengths[rows.start : rows.stop].copy())
        lines.append(run.lines[rows.start : rows.stop].copy())
    pairs = Rows(Ragged.concatenate(features), Ragged.concatenate(targets), np.concatenate(lengths))
    return _Run(pairs, np.concatenate(lines))


def pick_from_shard(index: Index, plan: Plan, shard: int) -> tuple[Selection, Ragged]:
    """A shard's picks, and their targets."""
    rows, lines = _load_shard(index, shard)
    whole = index.usable_words if plan.budget.in_words else index.usable_lines
    quota = plan.budget.share(int(plan.budget.costs(rows.lengths).sum()), whole)
    if plan.at_random:
        usable = np.flatnonzero(rows.lengths)
        draws = np.random.default_rng([plan.seed, shard, 1]).exponential(size=len(usable))
        order = np.argsort(draws)
        order = order[: quota.count(rows.lengths[usable[order]])]
        picks, scores = usable[order], -draws[order]
    else:
        orders, counts = (
            load_struct(index.folder / _FEATURES, Features).orders,
            load_array(index.folder / _COUNTS),
        )
        first_logs = first_log_values(orders, counts, index.words, plan.parameters)
        picks, scores = greedy(rows, first_logs, quota, plan.parameters)
    return Selection(lines[picks], scores, rows.lengths[picks]), rows.targets.take(picks)


def _select_shard(index: Index, plan: Plan, shard: int) -> Selection:
    return pick_from_shard(index, plan, shard)[0]


def select(index: Index, plan: Plan, workers: Workers) -> Selection:
    parts = []
    with progress("Selecting", index.shards) as advance:
        for part in workers.map(partial(_select_shard, index, plan), range(index.shards), index.shard_bytes):
            parts.append(part)
            advance(1)
    merged = Selection(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.argsort(-merged.log_scores, kind="stable")
    order = order[: plan.budget.count(merged.lengths[order])]
    return Selection(*(column[order] for column in merged))


def chosen_text(index: Index, side: int, spans: Sequence[Span], lines: np.ndarray) -> Iterator[bytes]:
    """These lines of one side, as they stand in its files, in batches."""
    for batch in np.split(lines, range(_BATCH_LINES, len(lines), _BATCH_LINES)):
        texts = np.empty(len(batch), dtype=object)
        order = np.argsort(batch)
        for number, places in enumerate(
            np.split(order, np.searchsorted(batch[order], index.run_starts[1:-1]))
        ):
            if len(places):
                starts = load_array(index.folder / str(number) / f"starts{side}.npy")
                texts[places] = spans[number].lines(starts, batch[places] - index.run_starts[number])
                del starts  # a mapped file cannot be deleted on Windows
        yield b"\n".join([*texts.tolist(), b""])
