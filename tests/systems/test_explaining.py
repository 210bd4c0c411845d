from pathlib import Path

import pytest
from click.testing import CliRunner

import hybridmt
from hybridmt.cli.explain import explain_lines
from hybridmt.cli.main import main
from tests.references import sample_lines

LINE = "Die Suppe ist zu süß."


@pytest.fixture(scope="module")
def system(sample_system):
    return hybridmt.load(sample_system)


def test_the_explanation_is_of_what_translate_gives_also_where_mbr_passes_over_the_best(system):
    lines = sample_lines("test", "de")
    explanations = system.explain(lines)
    assert [each.text for each in explanations] == system.translate(lines)
    passed_over = 0
    for each, candidates in zip(explanations, system.nbest(lines, 200), strict=True):
        same = next(candidate for candidate in candidates if candidate.text == each.text)
        passed_over += same is not candidates[0]
        assert each.score == pytest.approx(same.score, abs=1e-3)
        assert sum(share.score for share in each.shares.values()) == pytest.approx(each.score)
        for name, share in each.shares.items():
            assert share.weights == system.manifest.weights[name]
            assert share.values == pytest.approx(same.features[name], abs=1e-3)
    assert passed_over


def test_phrases_cover_a_line_of_many_segments_once_and_spell_its_translation(system):
    tokens = ["die", "Suppe", "ist", "zu", "süß", "Xyz", "."] * 40
    (explanation,) = system.explain([" ".join(tokens)], tokenized=True)
    assert " ".join(phrase.target for phrase in explanation.phrases) == explanation.text
    assert [at for p in sorted(explanation.phrases) for at in range(p.start, p.end)] == [*range(len(tokens))]
    assert all(p.source == " ".join(tokens[p.start : p.end]) for p in explanation.phrases)
    assert explanation.shares["unknown_words"].score == -4000


def test_protected_text_is_shown_as_written_and_a_blank_line_has_no_phrases(system):
    lines = ["Die <b>Suppe</b> von {name} ist kalt.", "", "https://example.org"]
    tagged, blank, address = explanations = system.explain(lines)
    assert [each.text for each in explanations] == system.translate(lines)
    assert ("{name}", "{name}") in [phrase[2:] for phrase in tagged.phrases]
    assert (blank.phrases, blank.score, address.phrases) == ([], 0, [])


def test_a_glossarys_edit_is_told_apart_from_the_decoders_work(sample_system):
    system = hybridmt.load(sample_system, glossary={"Suppe": "bisque"})
    (explanation,) = system.explain([LINE])
    assert [explanation.text] == system.translate([LINE]) == ["The bisque is too sweet."]
    assert explanation.before_glossary == "The soup is too sweet."


def test_the_command_prints_phrases_and_shares_that_add_up(sample_system):
    result = CliRunner().invoke(main, ["translate", str(sample_system), "--explain"], input=f"\n{LINE}\n")
    blank, block = (block.splitlines() for block in result.stdout.strip().split("\n\n"))
    assert (blank, block[0]) == (["1:"], "2: The soup is too sweet.")
    assert any("Suppe" in line and "soup" in line for line in block[1:])
    *shares, total = (float(line.split()[1]) for line in block[-10:])
    assert sum(shares) == pytest.approx(total, abs=1e-3)


def test_a_neural_system_is_refused():
    with pytest.raises(hybridmt.UserError, match="phrase-based"):
        list(explain_lines(hybridmt.load(Path(__file__).parents[1] / "fixtures/nmt-format-1"), [LINE]))
