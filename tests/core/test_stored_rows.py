from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.core import stored_rows
from hybridmt.core.stored_rows import LineWriter, RaggedWriter, StoredLines, id_counts, row_blocks
from hybridmt.text.ragged import Ragged


@given(st.lists(st.lists(st.text("aß语 \r\x00\u2028", max_size=5), max_size=4), max_size=4))
def test_stored_lines_act_as_a_list(tmp_path_factory, batches):
    with LineWriter(tmp_path_factory.mktemp("lines"), "text") as writer:
        for batch in batches:
            writer.extend(batch)
    expected = [line for batch in batches for line in batch]
    lines = StoredLines(writer.stored())
    assert list(lines) == expected and lines[::2] == expected[::2] and len(lines) == len(expected)
    if expected:
        rest = StoredLines(writer.stored(), range(1, len(expected)))
        assert list(rest) == rest[:] == expected[1:]


def test_ids_are_counted_across_blocks(monkeypatch):
    monkeypatch.setattr(stored_rows, "BLOCK_VALUES", 2)
    rows = [[1, 1], [], [7, 0, 1], [2], [5, 5, 2]]
    text, expected = Ragged.from_rows(rows), Counter(word for row in rows for word in row)
    assert id_counts(text).tolist() == [expected[word] for word in range(8)]
    assert id_counts(text, size=10).tolist() == [expected[word] for word in range(10)]
    assert id_counts(text, np.array([0, 3])).tolist() == [0, 2, 1]


def test_blocks_hold_the_rows_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_rows, "BLOCK_VALUES", 4)
    rows = [list(range(n % 7)) for n in range(30)] + [[]] * 9
    with RaggedWriter(tmp_path, "ids") as writer:
        writer.append(Ragged.from_rows(rows[:11]))
        writer.append(Ragged.from_rows(rows[11:]))
    for wanted in (range(39), range(3, 17), np.array([0, 5, 6, 29, 38])):
        blocks = list(row_blocks(writer.stored(), wanted))
        assert [row for block in blocks for row in block.rows()] == [rows[at] for at in wanted]
        assert all(block.row_count <= 4 and len(block.values) < 4 + 6 for block in blocks)
