from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.align.slots import EMPTY, build_slot_table, look_up_cells
from hybridmt.align.stems import stem_text
from hybridmt.text.ragged import Ragged

sentences = st.lists(st.integers(0, 40), min_size=1, max_size=12)


@given(st.lists(st.tuples(sentences, sentences), min_size=1), st.integers(1, 3))
def test_each_pair_of_words_that_meet_has_one_slot(pairs, threads):
    source, target = (
        stem_text(Ragged.from_rows(side), None, 5, 100).sentences for side in zip(*pairs, strict=True)
    )
    table = build_slot_table(source, target, threads)
    cells = [cell for rows in zip(source.rows(), target.rows(), strict=True) for cell in product(*rows)]
    words, partners = np.array(cells).T
    slots = table.starts[words] + look_up_cells(table, source, target)
    assert (slots < table.starts[words + 1]).all()
    assert (table.targets[slots] == partners).all()
    assert np.count_nonzero(table.targets != EMPTY) == len(set(cells))
