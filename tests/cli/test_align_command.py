import pytest
from click.testing import CliRunner

from hybridmt.cli.main import main


@pytest.fixture
def align(tmp_path):
    def run(source, target, *options):
        (tmp_path / "train.de").write_bytes(source.encode())
        (tmp_path / "train.en").write_bytes(target.encode())
        return CliRunner().invoke(main, ["align", "--pair", "de-en", "--train", tmp_path / "train", *options])

    return run


def test_every_pair_has_a_line_and_skipped_ones_are_counted(align):
    source = "das\u2028Haus\n\n" + "ja " * 501 + "\nein Haus"
    result = align(source, "the house\nnothing\nyes\na house\n", "--tokenized")
    assert result.stdout == "0-0 1-1\n\n\n0-0 1-1\n"
    assert "No links for 2 of 4 pairs" in result.stderr


def test_raw_text_is_tokenised_and_the_tokens_can_be_shown(align):
    result = align("Hallo,\tWelt!\n", "Hello, world!\n", "--with-tokens")
    assert result.stdout == "Hallo , Welt !\tHello , world !\t0-0 1-1 2-2 3-3\n"


def test_tokenised_text_is_only_split_at_spaces(align):
    result = align("<s> Welt!\n", "<s> world!\n", "--tokenized", "--with-tokens", "--dense")
    assert result.stdout == "<s> Welt!\t<s> world!\t0-0 1-1\n"


def test_an_empty_corpus_prints_nothing(align):
    result = align("", "")
    assert (result.exit_code, result.stdout) == (0, "")


def test_sides_of_different_lengths_are_refused(align):
    result = align("eins\nzwei\n", "one\n")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "2 lines" in result.stderr


def test_a_side_of_blank_lines_gives_blank_lines(align):
    result = align("\n\n", "one\ntwo\n")
    assert (result.exit_code, result.stdout) == (0, "\n\n")
