"""Cutting the dictionary order of a text's phrases into blocks that are small enough to stay in cache."""

from typing import NamedTuple

import numpy as np

from hybridmt.core.arrays import chunks
from hybridmt.corpora.ngrams import pack
from hybridmt.runtime.kernels import inlined, int64

_BLOCK_TOKENS = 1 << 14  # how many tokens begin a block's phrases
_MOST_BLOCKS = 1 << 13
_SAMPLES_PER_BLOCK = 64


class Blocks(NamedTuple):
    """A phrase's key is pack(first word, 1 + second word), or pack(word, 0) if it has only one."""

    cuts: np.ndarray  # the lowest key of each block but the first
    first_block: np.ndarray  # by word: the block of that word alone

    @property
    def size(self) -> int:
        return len(self.cuts) + 1


def cut_into_blocks(tokens: np.ndarray) -> Blocks:
    """Blocks of about equal size, judged by a sample. The text alone fixes them."""
    stride = max(max(_BLOCK_TOKENS, len(tokens) // _MOST_BLOCKS) // _SAMPLES_PER_BLOCK, 1)
    samples, last_word = [np.empty(0, dtype=np.int64)], 0
    for chunk in chunks(tokens):
        samples.append(pack(chunk[:-1:stride], chunk[1::stride] + 1))
        last_word = max(last_word, int(chunk.max()))
    cuts = np.unique(np.sort(np.concatenate(samples))[_SAMPLES_PER_BLOCK::_SAMPLES_PER_BLOCK])
    return Blocks(cuts, np.searchsorted(cuts, np.arange(last_word + 2) << 32, side="right").astype(np.int16))


@inlined
def block_of(blocks: Blocks, tokens: np.ndarray, start: int, end: int) -> int:
    low, high = int64(blocks.first_block[tokens[start]]), int64(blocks.first_block[tokens[start] + 1])
    if low < high and end - start > 1:
        key = int64(tokens[start]) << 32 | tokens[start + 1] + 1
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if blocks.cuts[middle] <= key else (low, middle)
    return low
