"""The n-gram language model as a cached step; `lm train` and `lm score`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from hybridmt.core.arrays import digest_arrays
from hybridmt.corpora.lines import read_lines
from hybridmt.lm.arpa_reader import read_arpa
from hybridmt.lm.arpa_writer import write_arpa
from hybridmt.lm.automaton import score_sentences
from hybridmt.lm.compiling import compile_model
from hybridmt.lm.estimation import check_order, check_size, estimate_into
from hybridmt.lm.kenlm_binary import is_kenlm_binary, score_with_kenlm
from hybridmt.lm.listing import levels_of
from hybridmt.lm.storage import SUFFIX, is_model_file, load_ngram_model, read_model_file, write_model_file
from hybridmt.recipes.prepare_reading import store_file
from hybridmt.recipes.stored_text import StoredText, encode_stored
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import COMPRESSION_SUFFIX, PathName, check_outputs, path_list
from hybridmt.runtime.memory import limited_memory
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.scratch import scratch_folder
from hybridmt.runtime.steps import Step, StepCache
from hybridmt.text.encoding import encode_lines
from hybridmt.text.languages import language_code
from hybridmt.text.ragged import Ragged
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import Vocabulary

LM = "lm"


def lm_step(cache: StepCache, text: Ragged, order: int, threads: int = 1) -> Step:
    """Leaves the model in the subfolder LM. `text` may hold any ids but those of <s> and </s>."""
    inputs = {"text": digest_arrays(text), "order": order}
    return cache.run("lm", 2, inputs, lambda folder: estimate_into(folder / LM, text, order, threads))


def _tokenizer(language: str | None) -> Tokenizer | None:
    return Tokenizer(language_code(language)) if language else None


def train_lm(
    files: PathName | Sequence[PathName],
    out: PathName,
    *,
    order: int = 6,
    language: str | None = "en",
    encoding: str = "utf-8",
    threads: int | None = None,
    memory: str | int | None = None,
) -> list[int]:
    """Write a model, and return how many n-grams of each length it has.

    If the name `out` ends in .hlm, the file is one that `score_lm` maps without parsing; else it is ARPA.
    The text is tokenised for `language`, or only split at spaces if that is None. Case is kept.
    `memory` is a size such as "6G" to stay within; by default it is a share of what is free.
    """
    files, out = path_list(files), Path(out)
    is_mapped = COMPRESSION_SUFFIX.sub("", out.name).lower().endswith(SUFFIX)
    if is_mapped and COMPRESSION_SUFFIX.search(out.name):
        raise UserError(f"A {SUFFIX} file is mapped, so it cannot be compressed. Leave {out.suffix} out.")
    check_order(order)
    check_outputs([out], map(Path, files))
    tokenizer, vocabulary, threads = _tokenizer(language), Vocabulary(), thread_count(threads)
    with limited_memory(memory), scratch_folder() as scratch:
        lines = [store_file(scratch, f"lines-{n}", Path(file), encoding) for n, file in enumerate(files)]
        stored = StoredText(lines, tokenizer, vocabulary)
        (text,) = encode_stored(scratch, {"text": stored}, threads, partial(check_size, order=order))
        estimate_into(scratch / LM, text, order, threads)
        if not is_mapped:
            return write_arpa(out, load_ngram_model(scratch / LM), vocabulary, threads)
        write_model_file(out, scratch / LM, vocabulary)
        return [level.size for level in levels_of(load_ngram_model(scratch / LM))]


@dataclass(frozen=True)
class TextScores:
    log_probs: np.ndarray  # log10 of each line's probability
    tokens: int  # with one for each line's end
    unknown: int

    @property
    def perplexity(self) -> float:
        return float(10 ** (-self.log_probs.sum() / self.tokens))


def score_lm(
    model: PathName,
    file: PathName,
    *,
    language: str | None = "en",
    encoding: str = "utf-8",
    threads: int | None = None,
) -> TextScores:
    """Score each line under a .hlm file, an ARPA file or a KenLM binary. Text is read as in `train_lm`."""
    path, threads = Path(model), thread_count(threads)
    automaton, vocabulary = read_model_file(path) if is_model_file(path) else (None, Vocabulary())
    text = encode_lines(read_lines(Path(file), encoding), _tokenizer(language), vocabulary, threads)
    if not text.row_count:
        raise UserError(f"{file} is empty. Give a file with a sentence on each line.")
    if is_kenlm_binary(path):
        log_probs, is_known = score_with_kenlm(path, text, vocabulary)
    else:
        automaton = automaton or compile_model(read_arpa(path, vocabulary, threads))
        log_probs = score_sentences(automaton, text)
        is_known = np.isin(np.arange(len(vocabulary)), automaton.unigrams["word"])
    return TextScores(log_probs, len(text.values) + text.row_count, int((~is_known[text.values]).sum()))
