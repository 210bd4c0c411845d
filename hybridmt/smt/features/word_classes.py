"""What a class model sees in place of each target word: its class, and that of the source word it translates.

Both depend on the phrase pair alone, so the decoder treats such a model like any n-gram model, and Moses
reads its tokens as a factor.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from hybridmt.align.links import unpack_link
from hybridmt.core.arrays import load_struct
from hybridmt.core.checks import require, require_form, require_range
from hybridmt.lm.classes import RARE
from hybridmt.runtime.kernels import inlined, kernel
from hybridmt.smt.phrases.table import PhraseTable
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import RESERVED, START, Vocabulary

CLASS_LM, PAIR_LM = "class_lm", "pair_lm"
CLASSES = "classes"  # their subfolder in that of the model
_MOST_CLASSES = 1000
UNLINKED = START  # its entry among the source's classes is for target words without a link
UNKNOWN_FACTOR = "UNK"  # what Moses gives a word that it copies
_RARE_TOKEN = RESERVED  # where both classes are RARE


class WordClasses(NamedTuple):
    """By word id. Words past the end are RARE, so a model of the target alone has no source classes."""

    source: np.ndarray
    target: np.ndarray

    @property
    def is_bilingual(self) -> bool:
        return len(self.source) > 0

    @property
    def shape(self) -> tuple[int, int]:
        """How many classes each side has."""
        return int(self.source.max(initial=RARE)) + 1, int(self.target.max(initial=RARE)) + 1

    def vocabulary(self) -> Vocabulary:
        """The tokens' names in Moses' files."""
        prefixes = [f"s{number}" for number in range(self.shape[0])] if self.is_bilingual else [""]
        names = [f"{prefix}t{number}" for prefix in prefixes for number in range(self.shape[1])]
        return Vocabulary([UNKNOWN_FACTOR, *names[1:]])

    def encode(self, target: Ragged, source: Ragged | None = None, links: Ragged | None = None) -> Ragged:
        """A token for each target word. Only a bilingual model needs the source and the links."""
        tokens = np.full(len(target.values), RARE, dtype=np.int32)
        if self.is_bilingual:
            assert source is not None and links is not None
            tokens[:] = self.source[UNLINKED]
            _write_linked_classes(self.source, source, links, Ragged(tokens, target.offsets))
        _add_own_classes(self.target, self.shape[1], target.values, tokens)
        return Ragged(tokens, target.offsets)

    def encode_options(
        self, table: PhraseTable, nodes: np.ndarray, pairs: np.ndarray, words: Ragged
    ) -> Ragged:
        """The tokens of `words`, whose first rows are these pairs of these source nodes.

        Any further rows are copied or forced words, which count as rare.
        """
        source = links = None
        if self.is_bilingual:
            source, links = table.sources.spell(nodes), table.link_sets.take(table.pairs.links[pairs])
        tokens = self.encode(words, source, links)
        tokens.values[words.offsets[len(pairs)] :] = _RARE_TOKEN
        return tokens


def checked_classes(folder: Path) -> WordClasses:
    """Those of the model in `folder`. See `core.checks`."""
    classes = load_struct(folder / CLASSES, WordClasses)
    for side in classes:
        require_form(side, np.int32)
        require_range(side, RARE, _MOST_CLASSES)
    require(not 0 < len(classes.source) <= UNLINKED, "words without a link have no class")
    return classes


@inlined
def _class_of(classes: np.ndarray, word: int) -> int:
    return classes[word] if word < len(classes) else RARE


@kernel
def _write_linked_classes(classes: np.ndarray, source: Ragged, links: Ragged, out: Ragged) -> None:
    """Links are sorted, so a word with several gets the class of the last source word."""
    for pair in range(len(links.offsets) - 1):
        words = source.values[source.offsets[pair] : source.offsets[pair + 1]]
        linked = out.values[out.offsets[pair] : out.offsets[pair + 1]]
        for link in links.values[links.offsets[pair] : links.offsets[pair + 1]]:
            source_position, target_position = unpack_link(link)
            if 0 <= source_position < len(words) and target_position < len(linked):
                linked[target_position] = _class_of(classes, words[source_position])


@kernel
def _add_own_classes(classes: np.ndarray, width: int, words: np.ndarray, tokens: np.ndarray) -> None:
    for at in range(len(words)):
        tokens[at] = _RARE_TOKEN + tokens[at] * width + _class_of(classes, words[at])
