"""Choosing a phrase-based system's speed as it is loaded."""

from pathlib import Path

import pytest

import hybridmt
from hybridmt.corpora.corpus import open_corpus
from hybridmt.text.languages import Pair

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_narrow_search_finds_worse_translations_and_changes_no_file(sample_system):
    lines, stored = (
        open_corpus("sample:test", Pair("de", "en")).read()[0][:40],
        (sample_system / "system.json").read_bytes(),
    )
    narrow, wide = (hybridmt.load(sample_system, pop_limit=limit, mbr_size=1) for limit in (1, None))
    assert sum(found[0].score for found in narrow.nbest(lines, 1)) < sum(
        found[0].score for found in wide.nbest(lines, 1)
    )
    assert wide.translate(lines) == [found[0].text for found in wide.nbest(lines, 1)]
    assert (sample_system / "system.json").read_bytes() == stored


@pytest.mark.parametrize(
    ("system", "settings", "message"),
    [
        ("smt-format-1", {"pop_limit": 0}, "--pop-limit: .* 1"),
        ("smt-format-1", {"mbr_size": 10_001}, "--mbr-size: .* 10000"),
        ("nmt-format-1", {"pop_limit": 5}, "for phrase-based systems"),
    ],
)
def test_settings_that_do_not_fit(system, settings, message):
    with pytest.raises(hybridmt.UserError, match=message):
        hybridmt.load(FIXTURES / system, **settings)
