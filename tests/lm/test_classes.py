import math
from collections import Counter
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.lm.classes import RARE, cluster_words
from hybridmt.text.ragged import Ragged


def likelihood(rows, class_of):
    """Of the text under a bigram model of classes, less what no choice of classes changes."""
    pairs = Counter(pair for row in rows for pair in pairwise([-1, *(class_of[word] for word in row), -1]))
    singles = Counter(class_of[word] for row in rows for word in row)
    return sum(n * math.log(n) for n in pairs.values()) - 2 * sum(n * math.log(n) for n in singles.values())


@given(st.lists(st.lists(st.integers(3, 10), max_size=8), max_size=12), st.integers(1, 4))
def test_in_the_end_no_move_makes_the_text_likelier(rows, count):
    classes = cluster_words(Ragged.from_rows(rows), count, least_count=2, passes=30).tolist()
    counts = Counter(word for row in rows for word in row)
    for word, own in enumerate(classes):
        assert 1 <= own <= count if counts[word] >= 2 else own == RARE
        for other in range(1, count + 1) if own != RARE else ():
            moved = [*classes[:word], other, *classes[word + 1 :]]
            assert likelihood(rows, moved) <= likelihood(rows, classes) + 1e-9


def test_words_of_one_place_in_the_sentence_share_a_class():
    rows = np.random.default_rng(0).integers(4, size=(300, 3)) + np.array([10, 20, 30])
    classes = cluster_words(Ragged.from_rows(rows.tolist()), 3)
    assert sorted(tuple(set(classes[first : first + 4])) for first in (10, 20, 30)) == [(1,), (2,), (3,)]
