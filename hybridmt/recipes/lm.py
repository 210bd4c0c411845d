"""The n-gram language model as a cached step; `lm train` and `lm score`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from hybridmt.core.arrays import digest_arrays, save_struct
from hybridmt.corpora.lines import read_lines
from hybridmt.lm.arpa_reader import read_arpa
from hybridmt.lm.arpa_writer import write_arpa
from hybridmt.lm.automaton import compile_model, score_sentences
from hybridmt.lm.kenlm_binary import is_kenlm_binary, score_with_kenlm
from hybridmt.lm.kneser_ney import estimate
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import PathName, check_outputs, path_list
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.steps import Step, StepCache
from hybridmt.text.encoding import encode_lines
from hybridmt.text.languages import language_code
from hybridmt.text.ragged import Ragged
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import Vocabulary

LM = "lm"


def lm_step(cache: StepCache, text: Ragged, order: int) -> Step:
    """Leaves the model in the subfolder LM."""

    def work(folder: Path) -> None:
        save_struct(folder / LM, compile_model(estimate(text, order)))

    return cache.run("lm", 1, {"text": digest_arrays(text), "order": order}, work)


def _read_text(
    files: Sequence[PathName], vocabulary: Vocabulary, language: str | None, encoding: str, threads: int
) -> Ragged:
    lines = chain.from_iterable(read_lines(Path(file), encoding) for file in files)
    return encode_lines(lines, Tokenizer(language_code(language)) if language else None, vocabulary, threads)


def train_lm(
    files: PathName | Sequence[PathName],
    out: PathName,
    *,
    order: int = 6,
    language: str | None = "en",
    encoding: str = "utf-8",
    threads: int | None = None,
) -> list[int]:
    """Write an ARPA file, and return how many n-grams of each length it has.

    The text is tokenised for `language`, or only split at spaces if that is None. Case is kept.
    """
    files, out = path_list(files), Path(out)
    check_outputs([out], map(Path, files))
    vocabulary, threads = Vocabulary(), thread_count(threads)
    ngrams = estimate(_read_text(files, vocabulary, language, encoding, threads), order)
    write_arpa(out, ngrams, vocabulary, threads)
    return np.diff(ngrams.level_offsets).tolist()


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
    """Score each line under an ARPA file or a KenLM binary. The text is read as in `train_lm`."""
    vocabulary = Vocabulary()
    text = _read_text([file], vocabulary, language, encoding, thread_count(threads))
    if not text.row_count:
        raise UserError(f"{file} is empty. Give a file with a sentence on each line.")
    if is_kenlm_binary(Path(model)):
        log_probs, is_known = score_with_kenlm(Path(model), text, vocabulary)
    else:
        compiled = compile_model(read_arpa(Path(model), vocabulary))
        log_probs = score_sentences(compiled, text)
        is_known = np.isin(np.arange(len(vocabulary)), compiled.unigrams["word"])
    return TextScores(log_probs, len(text.values) + text.row_count, int((~is_known[text.values]).sum()))
