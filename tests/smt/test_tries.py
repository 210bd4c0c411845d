import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.corpora.ngrams import MISSING
from hybridmt.smt.phrases.tries import number_rows
from hybridmt.text.ragged import Ragged

rows = st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=5), max_size=12)


@given(rows, rows)
def test_a_trie_holds_its_rows_and_their_prefixes_and_nothing_else(stored, asked):
    trie, _, nodes = number_rows(Ragged.from_rows(stored))
    prefixes = {tuple(row[:end]) for row in stored for end in range(len(row) + 1)} | {()}
    assert list(trie.spell(nodes).rows()) == stored
    assert len(trie.keys) == len(prefixes)
    assert (trie.find(Ragged.from_rows(stored)) == nodes).all()
    assert (trie.find(Ragged.from_rows(asked)) != MISSING).tolist() == [
        tuple(row) in prefixes for row in asked
    ]


def test_nodes_go_by_length_and_then_in_dictionary_order():
    random = np.random.default_rng(0)
    words = [3, 4, 300, 70_000, 2**31 - 1]
    stored = [random.choice(words, random.integers(1, 5)).tolist() for _ in range(3000)]
    trie, _, nodes = number_rows(Ragged.from_rows(stored))
    prefixes = sorted({(end, *row[:end]) for row in stored for end in range(len(row) + 1)})
    assert list(trie.spell(np.arange(len(trie.keys))).rows()) == [list(prefix[1:]) for prefix in prefixes]
    assert list(trie.spell(nodes).rows()) == stored
