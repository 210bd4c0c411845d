"""Hashes by which a line can be recognised without keeping its text."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from hybridmt.text.normalizing import normalize


def fingerprints(lines: Iterable[str]) -> np.ndarray:
    """A uint64 for each normalised line, the same in every process and on every platform."""
    digests = (blake2b(normalize(line).encode(), digest_size=8).digest() for line in lines)
    return np.fromiter(digests, dtype="S8").view("<u8").astype(np.uint64)
