from hypothesis import given
from hypothesis import strategies as st

from hybridmt.corpora.ngrams import MISSING, Trie
from hybridmt.text.ragged import Ragged

rows = st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=5), max_size=12)


@given(rows, rows)
def test_a_trie_holds_its_rows_and_their_prefixes_and_nothing_else(stored, asked):
    trie, nodes = Trie.from_rows(Ragged.from_rows(stored))
    prefixes = {tuple(row[:end]) for row in stored for end in range(len(row) + 1)} | {()}
    assert list(trie.spell(nodes).rows()) == stored
    assert len(trie.keys) == len(prefixes)
    assert (trie.find(Ragged.from_rows(stored)) == nodes).all()
    assert (trie.find(Ragged.from_rows(asked)) != MISSING).tolist() == [
        tuple(row) in prefixes for row in asked
    ]
