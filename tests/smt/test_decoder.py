"""The decoder against exhaustive search, on models that are small enough for it."""

import math
import random
from itertools import pairwise, product

import numpy as np
import pytest

from hybridmt.core.protocols import ForcedSpan, Source
from hybridmt.moses.table_reader import read_tables
from hybridmt.smt.decoder.settings import SearchSettings
from hybridmt.smt.engine import NativeEngine
from hybridmt.smt.model import PhraseModel
from hybridmt.text.vocabulary import Vocabulary
from tests.references import encode, estimate, ngram_entries, sentence_log_prob, write_lines


class Toy:
    """A random model, both as plain dictionaries and as the decoder's."""

    def __init__(self, folder, seed, orders=(3,)):
        self.random = rng = random.Random(seed)
        phrases = [phrase for length in (1, 2, 3) for phrase in product("ABC", repeat=length)]
        self.table = {
            source: {
                tuple(rng.choices("abcd", k=rng.randint(1, 3))): [
                    round(rng.uniform(0.05, 1), 3) for _ in range(10)
                ]
                for _ in range(2)
            }
            for source in phrases
            if source == ("A",) or rng.random() < 0.8 / len(source)
        }
        self.links = {
            (source, target): [
                link for link in product(range(len(source)), range(len(target))) if rng.random() < 0.4
            ]
            for source, targets in self.table.items()
            for target in targets
        }
        for name, columns in (("phrases", slice(4)), ("reordering", slice(4, None))):
            lines = [
                " ||| ".join(" ".join(map(str, field)) for field in (source, target, scores[columns]))
                + (" ||| " + " ".join(f"{i}-{j}" for i, j in self.links[source, target]))
                * (name == "phrases")
                for source, targets in self.table.items()
                for target, scores in targets.items()
            ]
            write_lines(folder / name, lines)
        source_words, target_words = Vocabulary(), Vocabulary()
        table = read_tables(folder / "phrases", folder / "reordering", source_words, target_words)
        text = encode([rng.choices("abcX", k=rng.randint(1, 7)) for _ in range(30)], target_words)
        ngrams = {f"lm{order}": estimate(text, order) for order in orders}
        self.lms = [ngram_entries(each, target_words) for each in ngrams.values()]
        self.model = PhraseModel(source_words, target_words, table, ngrams)
        self.weights = {
            name: [rng.uniform(-0.3, 1) for _ in values]
            for name, values in self.model.starting_weights().items()
        } | {"unknown_words": [0.01]}

    def options(self, source, start, end):
        """(target, ten log scores, is it an unknown word)"""
        for span in source.forced:
            if start < span.end and span.start < end:
                return [(span.target, [0] * 10, 0)] if (start, end) == span[:2] else []
        words = tuple(source.tokens[start:end])
        if words in self.table:
            return [(target, list(map(math.log, scores)), 0) for target, scores in self.table[words].items()]
        return [(words, [0] * 10, 1)] if len(words) == 1 else []

    def derivations(self, source, limit, uncovered, last_end=0):
        if not uncovered:
            yield []
        for start in uncovered:
            for end in range(start + 1, len(source.tokens) + 1):
                if end - 1 not in uncovered:
                    break
                if abs(start - last_end) <= limit and (
                    start == min(uncovered) or end - min(uncovered) <= limit
                ):
                    for option in self.options(source, start, end):
                        for rest in self.derivations(source, limit, uncovered - set(range(start, end)), end):
                            yield [(start, end, *option), *rest]

    def features(self, derivation):
        words = [word for step in derivation for word in step[2]]
        distortion, reordering = 0, [0] * 6
        for before, step in pairwise([(-9, 0, (), [0] * 10), *derivation]):
            turn = 0 if step[0] == before[1] else 1 if step[1] == before[0] else 2
            distortion -= abs(step[0] - before[1])
            reordering[turn] += step[3][4 + turn]
            reordering[3 + turn] += before[3][7 + turn]
        return tuple(words), [
            *(sum(step[3][column] for step in derivation) for column in range(4)),
            *(
                -len(words),
                len(derivation),
                -100 * sum(step[4] for step in derivation),
                distortion,
                *reordering,
            ),
            *(math.log(10) * sentence_log_prob(entries, words) for entries in self.lms),
        ]

    def check(self, source, limit):
        weights = self.model.layout.flatten(self.weights)
        best = {}
        for derivation in self.derivations(source, limit, set(range(len(source.tokens)))):
            words, features = self.features(derivation)
            best[words] = max(best.get(words, -math.inf), weights @ features)
        engine = NativeEngine(self.model, SearchSettings(pop_limit=10_000, distortion_limit=limit))
        lists = engine.nbest([source], self.weights, 15)
        assert lists.scores.tolist() == pytest.approx(sorted(best.values(), reverse=True)[:15], abs=1e-3)
        found = [tuple(lists.tokens(row)) for row in lists.hypotheses(0)]
        assert len(set(found)) == len(found)
        assert lists.scores.tolist() == pytest.approx([best[words] for words in found], abs=1e-3)
        assert lists.features @ weights == pytest.approx(lists.scores, abs=1e-3)
        for words, phrases in zip(found, lists.derivations.rows(), strict=True):
            assert sorted(at for start, end, _ in phrases for at in range(start, end)) == [
                *range(len(source.tokens))
            ]
            assert sum(length for _, _, length in phrases) == len(words)


@pytest.mark.parametrize("seed", range(40))
def test_n_best_lists_equal_those_of_exhaustive_search(tmp_path, seed):
    toy = Toy(tmp_path, seed)
    limit = [0, 1, 2, 3, 6][seed % 5]
    toy.check(Source(toy.random.choices("AABBCCXY", k=toy.random.randint(1, 4 if limit > 3 else 6))), limit)


@pytest.mark.parametrize("seed", range(3))
def test_with_two_language_models(tmp_path, seed):
    Toy(tmp_path, seed, orders=(1, 5)).check(Source(list("ABXC")), 6)


@pytest.mark.parametrize(
    "forced", [ForcedSpan(1, 3, ("a", "new")), ForcedSpan(0, 4, ("b",)), ForcedSpan(2, 3, ())]
)
def test_with_a_forced_span(tmp_path, forced):
    Toy(tmp_path, 1).check(Source(list("ABCAB"), [forced]), 3)


@pytest.mark.parametrize(("pop_limit", "limit"), [(1, 0), (1, 30), (20, 6), (20, 30)])
def test_long_empty_and_forced_input_always_has_a_translation(tmp_path, pop_limit, limit):
    toy = Toy(tmp_path, 2)
    long = toy.random.choices("ABCY", k=200)
    sources = [Source(long), Source([]), Source(long, [ForcedSpan(20, 120, ("whole",))])]
    engine = NativeEngine(toy.model, SearchSettings(pop_limit=pop_limit, distortion_limit=limit))
    lists = engine.nbest(sources, toy.weights, 5)
    plain, empty, forced = (lists.tokens(row) for row in lists.offsets[:-1])
    assert plain.count("Y") == long.count("Y")
    assert empty == []
    assert forced.count("whole") == 1


def test_neither_threads_nor_the_rest_of_the_batch_change_a_translation(tmp_path):
    toy = Toy(tmp_path, 3)
    sources = [Source(toy.random.choices("ABCXY", k=toy.random.randint(1, 15))) for _ in range(80)]
    settings = SearchSettings(pop_limit=10)
    together = NativeEngine(toy.model, settings, threads=3).nbest(sources, toy.weights, 10)
    alone = [NativeEngine(toy.model, settings).nbest([source], toy.weights, 10) for source in sources]
    assert np.array_equal(together.scores, np.concatenate([lists.scores for lists in alone]))


def test_overlapping_forced_spans_are_refused(tmp_path):
    toy = Toy(tmp_path, 1)
    source = Source(list("ABC"), [ForcedSpan(0, 2, ("a",)), ForcedSpan(1, 3, ("b",))])
    with pytest.raises(ValueError, match="overlap"):
        NativeEngine(toy.model, SearchSettings()).nbest([source], toy.weights, 1)
