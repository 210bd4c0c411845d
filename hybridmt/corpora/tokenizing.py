"""The work on one shard of training text: masking, tokenising and fingerprinting."""

from typing import NamedTuple

import numpy as np

from hybridmt.corpora.fingerprints import fingerprints
from hybridmt.text.encoding import Encoded, encode_apart
from hybridmt.text.languages import Pair
from hybridmt.text.masked_pairs import mask_pair, mask_text
from hybridmt.text.protected import lines_to_search
from hybridmt.text.tokenizer import Tokenizer


class TextShard(NamedTuple):
    """UTF-8, with a line feed after each line. Text for the language model has no source."""

    source: bytes
    target: bytes


class TokenizedShard(NamedTuple):
    source: Encoded
    target: Encoded
    fingerprints: np.ndarray  # of the source lines


def tokenize_shard(pair: Pair, split_hyphens: bool, reads_tags: bool, shard: TextShard) -> TokenizedShard:
    source, target = (side.decode().split("\n")[:-1] for side in shard)
    seen = fingerprints(source)
    for at in {*lines_to_search(source), *lines_to_search(target)}:
        if source:
            source[at], target[at] = mask_pair(source[at], target[at], reads_tags=reads_tags)
        else:
            target[at] = mask_text(target[at], reads_tags=reads_tags)
    return TokenizedShard(
        encode_apart(source, Tokenizer(pair.source, split_hyphens)),
        encode_apart(target, Tokenizer(pair.target, split_hyphens)),
        seen,
    )
