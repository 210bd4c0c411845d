"""The step that splits the training text's rare compounds, and learns what to do with unknown words."""

import heapq
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from hybridmt.core.arrays import chunks, digest_arrays, load_array, load_struct
from hybridmt.core.stored_rows import id_counts, row_blocks
from hybridmt.recipes.prepare import PreparedData
from hybridmt.recipes.prepare_casing import write_text
from hybridmt.runtime.progress import progress
from hybridmt.runtime.steps import StepCache
from hybridmt.systems.back_off import RARE, BackOff, Lessons, Speller, is_plain_word
from hybridmt.systems.text_wrapper import TextWrapper
from hybridmt.text.names import learn_name_weights, name_features
from hybridmt.text.numbers import learn_swapped_shapes
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import RESERVED, Vocabulary, words_to_array
from hybridmt.text.word_parts import COMMON, WordParts, learn_changes

_VERSION = 1
_MOST_SPLIT_COUNT = 5
_SHORTEST_COMPOUND, _LETTER_COST = 7, 0.8
_WORDS_FOR_ENDINGS, _MOST_NAME_EXAMPLES, _SHORTEST_NAME_EXAMPLE = 20_000, 50_000, 5


def back_off_step(cache: StepCache, data: PreparedData, max_length: int) -> PreparedData:
    """The data with its source side split, and a wrapper that treats new text alike."""
    # Words that only other text added to the vocabulary must not change the source side.
    last = max(chunk.max() for chunk in chunks(data.target.values))
    target_words = data.target_vocabulary.words[RESERVED : last + 1]

    def work(folder: Path) -> None:
        with progress("Splitting compounds"):
            _learn(folder, data, set(map(str.lower, target_words)), max_length)

    words = data.source_vocabulary.to_array(), words_to_array(target_words)
    casings = data.wrapper.source_casing.to_array(), data.wrapper.target_casing.to_array()
    inputs = {"text": digest_arrays(data.source, *words, *casings), "max_length": max_length}
    folder = cache.run("back-off", _VERSION, inputs, work).folder
    return replace(
        data,
        wrapper=TextWrapper.load(folder, data.wrapper.pair, data.wrapper.settings | {"back_off": True}),
        source=load_struct(folder, Ragged, "source."),
        source_vocabulary=Vocabulary.from_array(load_array(folder / "source_words.npy")),
    )


def _learn(folder: Path, data: PreparedData, copied: Container[str], max_length: int) -> None:
    """`copied` has the target side's words in lower case. A rare source word among them was copied."""
    vocabulary, casing = Vocabulary(data.source_vocabulary.words[RESERVED:]), data.wrapper.source_casing
    by_id = id_counts(data.source, size=len(vocabulary))
    counts: Counter[str] = Counter()
    for word, count in zip(vocabulary.words[RESERVED:], by_id[RESERVED:].tolist(), strict=True):
        counts[word.lower()] += count
    own_words = [word for word in counts if word.isalpha() and word not in copied]
    changes = learn_changes(heapq.nlargest(_WORDS_FOR_ENDINGS, own_words, key=counts.__getitem__))

    common = {word: min(count, COMMON) for word, count in counts.items() if count > _MOST_SPLIT_COUNT}
    rare = [word for word in own_words if word not in common and len(word) >= _SHORTEST_COMPOUND]
    compounds = _split(rare, WordParts(common, changes), Speller(casing))
    parts = Ragged.from_rows(
        vocabulary.encode(compounds[lower]) if (lower := word.lower()) in compounds else (number,)
        for number, word in enumerate(vocabulary.words)
    )
    blocks = (_with_parts(block, parts, max_length) for block in row_blocks(data.source))
    left = casing.limited_to(write_text(folder, "source", "source_words", blocks, vocabulary))

    examples = list(_seen_once(data.source, vocabulary, counts))
    features = (
        name_features(before, word, after, lambda token: counts[token.lower()] <= RARE)
        for before, word, after in examples
    )
    lessons = Lessons(
        changes=list(changes),
        name_weights=learn_name_weights(features, [word.lower() in copied for _, word, _ in examples]),
        swapped_shapes=learn_swapped_shapes(counts, copied),
        compounds={word: " ".join(found) for word, found in compounds.items()},
    )
    capped = np.array([min(counts[form.lower()], COMMON) for form in left.forms], dtype=np.uint8)
    back_off = BackOff(lessons, left, capped)
    TextWrapper(data.wrapper.pair, left, data.wrapper.target_casing, back_off=back_off).save(folder)


def _split(words: list[str], parts: WordParts, speller: Speller) -> dict[str, list[str]]:
    compounds = {}
    for word in words:
        capital = speller.casing.usual(word)[0].isupper()
        reading = parts.read(word, speller.test_of_last(capital), inflected=False)
        if reading.cost <= _LETTER_COST * len(word):
            compounds[word] = speller.spell(reading.parts, capital)
    return compounds


def _with_parts(block: Ragged, parts: Ragged, max_length: int) -> Ragged:
    """Row `n` of `parts` in place of word `n`, but for the sentences that would get too long."""
    found = parts.take(block.values)
    split = Ragged(found.values, found.offsets[block.offsets])
    rows = np.arange(block.row_count)
    too_long = split.lengths() > max_length
    return Ragged.concatenate([split, block]).take(rows + too_long * len(rows)) if too_long.any() else split


def _seen_once(text: Ragged, vocabulary: Vocabulary, counts: Mapping[str, int]) -> Iterator[list[str]]:
    """Words most like unknown ones, each between its neighbours."""
    words = vocabulary.words
    once = [
        number
        for number, word in enumerate(words)
        if len(word) >= _SHORTEST_NAME_EXAMPLE and counts[word.lower()] == 1 and is_plain_word(word)
    ]
    is_example = np.zeros(len(words), dtype=bool)
    is_example[once[:: len(once) // _MOST_NAME_EXAMPLES + 1]] = True
    for block in row_blocks(text):
        places = np.flatnonzero(is_example[block.values])
        rows = np.searchsorted(block.offsets, places, side="right")
        before = np.where(places > block.offsets[rows - 1], block.values[places - 1], -1)
        after = np.where(places + 1 < block.offsets[rows], block.values.take(places + 1, mode="clip"), -1)
        for ids in np.column_stack([before, block.values[places], after]).tolist():
            yield [words[number] if number >= 0 else "" for number in ids]
