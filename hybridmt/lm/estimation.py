"""From sentences to a stored Kneser-Ney model, by way of partitions that each fit in memory."""

from functools import partial
from pathlib import Path

import numpy as np

from hybridmt.core.partitions import Partitions
from hybridmt.core.stored_rows import id_counts, row_blocks
from hybridmt.lm.counting import WINDOW, windows_of
from hybridmt.lm.ngrams import MAX_ORDER
from hybridmt.lm.passes import Totals, write_model
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.memory import fitting_threads
from hybridmt.runtime.parallel import thread_map
from hybridmt.runtime.progress import progress
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.text.ragged import Ragged, offsets_of
from hybridmt.text.vocabulary import END, MARKERS, START

_PARTITION_TOKENS = 1 << 16  # so few are sorted inside the processor's cache
_MOST_PARTITIONS = 512
_BUFFER_BYTES = 1 << 25
_BYTES_PER_TOKEN = 150  # of the partition that a thread works on
_BYTES_PER_WORD = 100  # of the vocabulary


def most_tokens(order: int) -> int:
    """So many words and line ends cannot overflow the numbers of states or slots, in any text."""
    return 5 * (1 << 29) // max(order - 1, 2)


def check_order(order: int) -> None:
    if not 1 <= order <= MAX_ORDER:
        raise UserError(f"A language model's order is 1 to {MAX_ORDER}, not {order}.")


def check_size(tokens: int, order: int) -> None:
    if tokens > most_tokens(order):
        raise UserError(
            f"A {order}-gram model takes at most {most_tokens(order):,} words and line ends, "
            "and the text has more. Lower the order, or select a part of the text."
        )


def estimate_into(folder: Path, sentences: Ragged, order: int, threads: int = 1) -> None:
    """Store an unpruned model of these sentences. Its vocabulary is the ids that occur in them."""
    check_order(order)
    check_size(len(sentences.values) + sentences.row_count, order)
    frequencies = _frequencies(sentences)
    partition_of = _partition_words(frequencies)
    # <s> is the last word of as many contexts as there are sentences, and </s> of none.
    contexts = np.where(np.arange(len(frequencies)) == END, 0, frequencies)
    sizes = np.bincount(partition_of, contexts).astype(int)
    threads = fitting_threads(
        threads,
        each=int(sizes.max()) * _BYTES_PER_TOKEN,
        shared=_BUFFER_BYTES + len(frequencies) * _BYTES_PER_WORD,
        work="Estimating this language model",
    )
    with scratch_folder() as scratch, progress("Estimating the language model", 2 * len(sizes)) as advance:
        windows = Partitions(
            scratch, WINDOW, len(sizes), min(_BUFFER_BYTES, int(sizes.sum()) * WINDOW.itemsize)
        )
        for block in row_blocks(sentences) if order > 1 else ():
            found = windows_of(block)
            windows.add(found, partition_of[found["words"][:, 1]])
        totals = Totals(scratch, frequencies, order)
        for counted in thread_map(partial(totals.count, windows), range(len(sizes)), threads):
            totals.add(counted)
            advance(1)
        del windows
        write_model(folder, totals, threads, advance)


def _frequencies(sentences: Ragged) -> np.ndarray:
    if not len(sentences.values):
        raise UserError("There is no text to train a language model on. Check the input files.")
    frequencies = id_counts(sentences, size=len(MARKERS))
    if frequencies[[START, END]].any():
        raise ValueError("The ids of <s> and </s> cannot stand inside a sentence.")
    frequencies[[START, END]] = sentences.row_count
    return frequencies


def _partition_words(frequencies: np.ndarray) -> np.ndarray:
    """Cut the ids into runs of about equal frequency. Where the cuts fall changes no result."""
    size = max(_PARTITION_TOKENS, frequencies.sum() // _MOST_PARTITIONS)
    return np.unique(offsets_of(frequencies)[:-1] // size, return_inverse=True)[1].astype(np.int32)
