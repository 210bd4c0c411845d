import pytest

from hybridmt import UserError
from hybridmt.text.languages import Pair, language_code


@pytest.mark.parametrize("text", ["de-en", "DE-en", "de-DE-en-US", "de_AT-en", "de_at-EN_us", "de-en-US"])
def test_case_and_regions_are_accepted(text):
    assert str(Pair.parse(text)) == "de-en"


def test_regions_stay_only_where_they_tell_the_sides_apart():
    pair = Pair.parse("pt_br-pt_pt")
    assert pair == ("pt-BR", "pt-PT") == Pair.parse(str(pair))
    assert Pair.parse("zh-Hans-CN-en") == ("zh", "en")
    assert language_code("de_AT") == "de"


@pytest.mark.parametrize("text", ["", "de", "de-DE", "de-at-en", "german-english", "../x-en"])
def test_unclear_pairs_are_refused(text):
    with pytest.raises(UserError):
        Pair.parse(text)
