from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.align import shards
from hybridmt.align.slots import number_cells
from hybridmt.align.spool import Spool
from hybridmt.text.ragged import Ragged

sentences = st.lists(st.integers(0, 20), min_size=1, max_size=8)
corpora = st.lists(st.tuples(sentences, sentences), min_size=1, max_size=6)


def sides(pairs):
    return map(Ragged.from_rows, zip(*pairs, strict=True))


def cells(pairs):
    return [cell for pair in pairs for cell in product(*pair)]


@given(corpora)
def test_each_pair_of_words_that_meet_has_one_slot(pairs):
    slots = number_cells(*sides(pairs))
    met = list(zip(slots.source_words().tolist(), slots.partners.values.tolist(), strict=True))
    assert [met[slot] for slot in slots.of_cells] == cells(pairs)
    assert len(met) == len(set(cells(pairs)))


@given(st.lists(corpora, min_size=1, max_size=4), st.integers(1, 60), st.integers(1, 3))
def test_shards_share_the_slot_of_a_word_pair(tmp_path_factory, parts, at_once, threads):
    spool = Spool(tmp_path_factory.getbasetemp() / "spool")
    stored = [shards.store_shard(spool, *sides(part)) for part in parts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "_MERGED_AT_ONCE", at_once)
        counts, twins = zip(*shards.share_slots(spool, stored, np.arange(21), threads), strict=True)
    slots = np.concatenate([spool.read(each.shared_slots)[spool.read(each.slots)] for each in stored])
    named = set(zip(slots.tolist(), [cell for part in parts for cell in cells(part)], strict=True))
    assert sorted(slot for slot, _ in named) == list(range(counts[-1]))
    assert len({cell for _, cell in named}) == counts[-1]
    assert np.concatenate(twins).tolist() == sorted(slot for slot, (word, other) in named if word == other)
