import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridmt.text.detokenizer import quote_style
from hybridmt.text.normalizing import normalize
from hybridmt.text.tokenizer import Tokenizer
from hybridmt.text.vocabulary import PLACEHOLDERS

DE, EN = Tokenizer("de"), Tokenizer("en")


@pytest.mark.parametrize(
    ("language", "line", "tokens"),
    [
        ("en", "A well-known dog, isn't it?", "A well @-@ known dog , isn 't it ?"),
        ("en", "Mr. J. Smith paid $1,000.50 (5%).", "Mr. J. Smith paid $ 1,000.50 ( 5 % ) ."),
        ("en", "It ends. It ends in the U.S.", "It ends . It ends in the U.S. ."),
        ("en", "a & <b> ||| <s>", "a & <b> ||| <s>"),
        ("de", "Am 3. Mai z.B. um 10:30, nicht um 3.", "Am 3. Mai z.B. um 10:30 , nicht um 3 ."),
        ("de", "„Ja“, sagt er.", "“ Ja ” , sagt er ."),
        ("de", "»Ja«, sagt er.", "“ Ja ” , sagt er ."),
        ("fr", "« L’eau est là »", "“ L' eau est là ”"),
        ("fi", "”Kyllä”, hän sanoi.", "“ Kyllä ” , hän sanoi ."),
        ("ru", "«Привет», сказал кто-то.", "“ Привет ” , сказал кто @-@ то ."),
        ("ar", "مَرحبا، كيف حالك؟", "مَرحبا ، كيف حالك ؟"),
        ("hi", "मैं हिन्दी बोलता हूँ।", "मैं हिन्दी बोलता हूँ ।"),
        ("zh", "他说：“我们喜欢北京。”见www.a.cn。", "他 说 ： “ 我们 喜欢 北京 。 ” 见 www.a.cn 。"),
        ("ja", "猫です。", "猫 で す 。"),
    ],
)
def test_tokens(language, line, tokens):
    assert Tokenizer(language).tokenize(line) == tokens.split()


def test_hyphens_can_stay():
    assert Tokenizer("en", split_hyphens=False).tokenize("a well-known dog") == ["a", "well-known", "dog"]


@pytest.mark.parametrize("split_hyphens", [True, False])
@pytest.mark.parametrize(
    "line",
    [
        "a | b ||| c|d [] e[] [f]",
        '<b>bold</b> &amp; R&D <s> </s> <unk> <a href="x">y</a>',
        "a @-@ b@-@c @ @@ @user ▁ ▁Haus a▁b",
        "See https://example.org/a-b_(c)?d=1&e=2, or (www.example.org).",
        "Write to first.last-name+x@mail-box.example.org.",
        "COVID-19 and/or 5 000 cases at -5 °C, 3-4 a day...",
        '"Stop," she said, "it\'s the dogs\' bowl."',
        'it was over," he said.',
        "He said 'no' to C++, .NET, f(x), %s, {0}, %(name)s and a != b :-)",
        "Ein- und Ausgang (EU)-Staaten – so—so 👍🏽",
        "They live in the U.S.",
    ],
)
def test_copied_tokens_come_back_as_written(line, split_hyphens):
    for language in ("de", "en"):
        assert EN.detokenize(Tokenizer(language, split_hyphens).tokenize(line)) == line


def test_quotes_take_the_targets_style():
    tokens = DE.tokenize("„Ja“, sagt „Bild“.")
    assert EN.detokenize(tokens) == '"Ja", sagt "Bild".'
    assert Tokenizer("en", quotes="“”").detokenize(tokens) == "“Ja”, sagt “Bild”."
    assert quote_style(['„a“ und "b" und „c“'] * 3) == ("„", "“")
    assert quote_style(["« a »"] * 5) == ("« ", " »")
    assert quote_style(["„a“"]) is None


@pytest.mark.parametrize(
    ("tokens", "line"),
    [('" Yes " , he said " no " .', '"Yes", he said "no".'), ('over , " he said', 'over," he said')],
)
def test_plain_quotes_find_their_direction(tokens, line):
    assert EN.detokenize(tokens.split()) == line


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("zh", "他说：“我们有3个iPhone。”"),
        ("ar", "مرحبا، كيف حالك؟"),
        ("de", "Es sind 5 % mehr."),
        ("fr", "L'eau ?"),
    ],
)
def test_spacing_suits_the_language(language, line):
    tokenizer = Tokenizer(language, quotes="“”")
    assert tokenizer.detokenize(tokenizer.tokenize(line)) == line


@pytest.mark.parametrize("space", [*"\r\n\t\f\v\x85\u2028\u2029\xa0\u202f", "   "])
def test_every_kind_of_space_is_a_space(space):
    assert DE.tokenize(f"{space}ein{space}Hund{space}") == ["ein", "Hund"]


def test_invisible_differences_vanish():
    line = unicodedata.normalize(
        "NFD", f"\ufeffFuß\xadgän\u200bger{PLACEHOLDERS[0]} \0 läuft{PLACEHOLDERS[-1]}"
    )
    assert normalize(line) == "Fußgänger läuft"


@given(st.text())
def test_any_text_gives_clean_tokens(line):
    tokens = DE.tokenize(line)
    assert " ".join(tokens).split() == tokens
    assert normalize(normalize(line)) == normalize(line)


@given(st.text("ab1 -@|/<>&;:()[]'%$=_,!▁"), st.booleans())
def test_no_character_is_lost_or_invented(line, split_hyphens):
    tokenizer = Tokenizer("en", split_hyphens)
    assert tokenizer.detokenize(tokenizer.tokenize(line)).replace(" ", "") == line.replace(" ", "")
