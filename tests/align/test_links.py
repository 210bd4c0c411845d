import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.align.links import alignment_error_rate, format_links, pack_link, parse_links, unpack_link
from hybridmt.runtime.errors import UserError

positions = st.integers(0, 32767)


@given(st.lists(st.lists(st.tuples(positions, positions))))
def test_text_form_is_read_in_any_order_and_written_sorted(rows):
    def lines(rows):
        return [" ".join(f"{i}-{j}" for i, j in row) for row in rows]

    links, ordered = parse_links(lines(rows)), [sorted(set(row)) for row in rows]
    assert [[unpack_link(link) for link in row] for row in links.rows()] == ordered
    assert list(format_links(links)) == lines(ordered)


def test_the_source_position_is_in_the_high_half():
    assert pack_link(2, 3) == 0x0002_0003


@pytest.mark.parametrize("text", ["1", "1-", "a-b", "-1-2", "1-2-3", "32768-0", "0-70000"])
def test_a_bad_link_is_refused_with_its_line(text):
    with pytest.raises(UserError, match="Line 2"):
        parse_links(["0-0", text])


def test_error_rate():
    links, sure = parse_links(["0-0 1-1 2-2", "0-1"]), parse_links(["0-0 1-2", "1-1"])
    assert alignment_error_rate(sure, sure) == 0
    assert alignment_error_rate(links, sure) == pytest.approx(100 * (1 - 2 / 7))
    assert alignment_error_rate(links, sure, parse_links(["2-2", ""])) == pytest.approx(100 * (1 - 3 / 7))
    with pytest.raises(ValueError, match="same pairs"):
        alignment_error_rate(links, parse_links(["0-0"]))
