"""Scoring with KenLM's binary files, which only the kenlm module can read."""

from pathlib import Path

import numpy as np

from hybridmt.lm.arpa_writer import arpa_spelling
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.files import starts_with
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary

_MAGIC = b"mmap lm "


def is_kenlm_binary(path: Path) -> bool:
    return starts_with(path, _MAGIC)


def score_with_kenlm(path: Path, sentences: Ragged, vocabulary: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    """log10 of each sentence's probability, and for each word id whether the model knows the word."""
    try:
        import kenlm
    except ImportError as error:
        raise UserError(
            f"{path} is a KenLM binary. Run `pip install kenlm`, or give the ARPA file."
        ) from error
    try:
        model = kenlm.Model(str(path))
    except OSError as error:
        raise UserError(f"kenlm cannot load {path}. Build it again, or give the ARPA file.") from error
    words = [arpa_spelling(word) for word in vocabulary.words]
    log_probs = [model.score(" ".join([words[word] for word in row])) for row in sentences.rows()]
    return np.array(log_probs), np.array([word in model for word in words])
