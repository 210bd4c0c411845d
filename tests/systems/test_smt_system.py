import json
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
from click.testing import CliRunner

import hybridmt
from hybridmt.cli.main import main
from hybridmt.runtime.errors import UserError
from tests.references import sample_lines, write_lines

LINE = "Die Suppe ist zu süß."


@pytest.fixture(scope="module")
def system(sample_system):
    return hybridmt.load(sample_system)


@pytest.fixture
def copy(sample_system, tmp_path):
    return shutil.copytree(sample_system, tmp_path / "moved $(here)")


def translate(folder, data, *options):
    return CliRunner().invoke(main, ["translate", str(folder), *map(str, options)], input=data)


def test_a_moved_system_translates_the_same(system, copy):
    assert hybridmt.load(copy).translate([LINE]) == system.translate([LINE]) == ["The soup is too sweet."]


def test_a_system_in_format_1_opens():
    system = hybridmt.load(Path(__file__).parents[1] / "fixtures/smt-format-1")
    assert system.translate(["Die Suppe ist kalt."]) == ["The soup is cold."]


def test_a_default_build_in_format_2_opens_and_scores_as_it_did():
    system = hybridmt.load(Path(__file__).parents[1] / "fixtures/smt-format-2")
    lines = ["Die Suppe ist kalt.", "Ich sehe den Tisch und das Haus von Anna."]
    assert system.manifest.format_version == 2
    assert system.translate(lines) == ["The soup is cold.", "I see the table and the house von Anna."]
    assert [best.score for (best,) in system.nbest(lines, 1)] == pytest.approx([2.1272, -195.3026], abs=1e-3)


def test_blank_lines_stay_blank_and_no_model_is_asked(copy):
    system = hybridmt.load(copy)
    assert system.translate(["", LINE, " \t"]) == ["", "The soup is too sweet.", ""]
    system.engine = type("NoEngine", (), {"settings": system.engine.settings})
    assert system.translate(["", " "]) == ["", ""]
    assert system.translate([]) == []


def test_a_paragraph_of_2000_words_is_translated_whole_on_one_line(system):
    (output,) = system.translate([" ".join([LINE] * 400)])
    assert output.count("soup") == 400 and "\n" not in output


def test_only_a_line_feed_ends_a_line(sample_system):
    text = "".join(LINE.replace(" ", space) + "\n" for space in "\r\u2028\u2029\x85\f\t\xa0")
    assert translate(sample_system, text.encode()).stdout == "The soup is too sweet.\n" * 7


def test_a_file_as_editors_save_it_gives_the_same_result(sample_system, tmp_path):
    messy = unicodedata.normalize("NFD", LINE).replace("Suppe", " Sup\xadpe")
    for encoding, options in (("utf-8-sig", []), ("utf-16", ["--encoding", "utf-16"])):
        (tmp_path / "in").write_bytes(f"{messy}\r\n\r\n{messy}".encode(encoding))
        assert (
            translate(sample_system, None, "-i", tmp_path / "in", "-o", tmp_path / "out", *options).exit_code
            == 0
        )
        assert (tmp_path / "out").read_bytes() == b"The soup is too sweet.\n\nThe soup is too sweet.\n"


@pytest.mark.parametrize(
    ("second_line", "message"),
    [(LINE.encode("cp1252"), "--encoding"), (b"a " * 600_000, "1 MB")],
    ids=["bytes", "long"],
)
def test_bad_input_names_its_line_and_spares_the_old_output(sample_system, tmp_path, second_line, message):
    output = write_lines(tmp_path / "out", ["old"])
    result = translate(sample_system, b"Salz\n" + second_line + b"\n", "-o", output)
    assert result.exit_code == 1 and "line 2" in result.stderr and message in result.stderr
    assert output.read_text() == "old\n"


def test_the_input_is_not_overwritten(sample_system, tmp_path):
    path = write_lines(tmp_path / "text", [LINE])
    assert translate(sample_system, None, "-i", path, "-o", path).exit_code == 1
    assert path.read_text(encoding="utf-8") == LINE + "\n"


def test_quotes_codes_and_addresses_come_through(system):
    outputs = system.translate(
        [f"„{LINE}“", "Das Rezept steht auf https://example.org/Suppe?a=1&b=2.", "COVID-19"]
    )
    assert outputs[0] == '"The soup is too sweet."'
    assert " https://example.org/Suppe?a=1&b=2" in outputs[1]
    assert outputs[2] == "COVID-19"


@pytest.mark.parametrize(
    "line", [LINE, " ".join(sample_lines("test", "de")[:30])], ids=["sentence", "paragraph"]
)
def test_n_best_lists_are_ordered_and_their_features_give_their_scores(system, line):
    (candidates,) = system.nbest([line], 10)
    assert len(candidates) == 10
    assert [c.score for c in candidates] == sorted((c.score for c in candidates), reverse=True)
    for _, features, score in candidates:
        products = [
            w * v
            for name in features
            for w, v in zip(system.manifest.weights[name], features[name], strict=True)
        ]
        assert sum(products) == pytest.approx(score, abs=0.01)


def test_n_best_lines_and_tokenised_text(sample_system):
    lines = translate(
        sample_system, "\ndie Suppe ist zu süß .\n", "--nbest", 2, "--tokenized"
    ).stdout.splitlines()
    assert [line.split(" ||| ")[0] for line in lines] == ["0", "1", "1"]
    assert lines[1].startswith("1 ||| the soup is too sweet . ||| phrase_table= ")


def test_in_a_pipe_lines_are_answered_as_they_arrive_and_a_closed_pipe_is_quiet(sample_system):
    command = [sys.executable, "-m", "hybridmt", "-q", "translate", sample_system]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as process:
        for _ in range(2):
            process.stdin.write(f"{LINE}\n".encode())
            assert process.stdout.readline() == b"The soup is too sweet.\n"
        process.stdout.close()
        process.stdin.write(b"Salz\n")
        assert process.wait(timeout=60) == 0
        assert process.stderr.read() == b""


def test_help_loads_no_heavy_library_and_translating_loads_no_torch(sample_system):
    script = """if True:
        import sys, hybridmt.cli.main
        assert not {"numpy", "numba", "pydantic", "rich"} & set(sys.modules)
        hybridmt.load(sys.argv[1]).translate(["Salz"])
        assert not {"torch", "sacrebleu"} & set(sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script, sample_system]).returncode == 0


def test_every_truncated_file_is_refused_by_name(copy):
    for path in [path for path in copy.rglob("*") if path.is_file()]:
        whole = path.read_bytes()
        path.write_bytes(whole[:-8])
        with pytest.raises(UserError, match=path.name):
            hybridmt.load(copy)
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade hybridmt"),
        ({"kind": "future"}, "Upgrade hybridmt"),
        ({"weights": {"lm": [1]}}, "weights do not fit"),
        ({"search": {"pop_limit": 0}}, "pop_limit"),
        ({"components": {}}, "'components' was edited"),
        ({"source": None}, "damaged"),
    ],
)
def test_a_manifest_that_cannot_be_honoured_is_refused(copy, change, message):
    path = copy / "system.json"
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | change))
    with pytest.raises(UserError, match=message):
        hybridmt.load(copy)


def test_one_string_is_not_taken_for_a_list_of_letters(system):
    with pytest.raises(TypeError):
        system.translate(LINE)


def test_a_missing_value_is_named(system):
    with pytest.raises(TypeError, match="Line 2 is float"):
        system.translate([LINE, float("nan")])


def test_a_dash_is_stdin_or_stdout(sample_system):
    assert translate(sample_system, LINE, "-i", "-", "-o", "-").stdout == "The soup is too sweet.\n"


def test_long_n_best_lists_are_made_a_few_lines_at_a_time(sample_system, monkeypatch):
    asked = []

    def nbest(_, lines, size, tokenized):
        asked.append(len(lines) * size)
        return [[("text", {}, 0.0)] for _ in lines]

    monkeypatch.setattr("hybridmt.systems.smt.SmtSystem.nbest", nbest)
    lines = translate(sample_system, "Salz\n" * 500, "--nbest", 1000).stdout.splitlines()
    assert [int(line.split()[0]) for line in lines] == list(range(500))
    assert max(asked) <= 50_000
