import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.core.numbering import Numbering, grouped

keys = st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1), max_size=20)


@given(st.lists(keys, max_size=4))
def test_keys_are_numbered_as_a_dictionary_would(batches):
    numbering, known = Numbering(1), {}
    for batch in batches:
        numbers = numbering.numbers(np.array(batch, dtype=np.int64))
        assert numbers.tolist() == [known.setdefault(key, len(known)) for key in batch]
        places = [[at for at, number in enumerate(numbers) if number == row] for row in range(len(known))]
        assert list(grouped(numbers, len(known)).rows()) == places
    assert numbering.keys.tolist() == list(known)
