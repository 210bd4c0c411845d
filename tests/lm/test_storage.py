from pathlib import Path

import numba
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridmt.cli.main import main
from hybridmt.core.arrays import digest_arrays, load_struct
from hybridmt.lm import storage
from hybridmt.lm.automaton import LanguageModel, advance
from hybridmt.lm.checks import check_automaton
from hybridmt.lm.storage import load_ngram_model
from hybridmt.recipes.lm import score_lm, train_lm
from hybridmt.runtime.errors import UserError
from tests.references import sample_lines, write_lines

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "smt-format-1" / "lm"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    train_lm(
        write_lines(folder / "text", ["a b c d e f g", "a c b", "a d", "a e", "a f a"]), folder / "lm.hlm"
    )
    return folder


@pytest.mark.parametrize("order", [1, 6])
def test_a_mapped_file_scores_as_the_arpa_file(tmp_path, order):
    train, test = (write_lines(tmp_path / part, sample_lines(part, "en")[:300]) for part in ("train", "test"))
    paths = tmp_path / "lm.HLM", tmp_path / "lm.arpa"
    sizes = [train_lm(train, path, order=order, memory="1G") for path in paths]
    mapped, parsed = (score_lm(path, test) for path in paths)
    assert sizes[0] == sizes[1] and len(sizes[0]) == order
    assert mapped.log_probs == pytest.approx(parsed.log_probs, abs=1e-4)
    assert mapped.unknown == parsed.unknown > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--out", "lm.hlm.gz"], "cannot be compressed"), (["--out", "lm", "--memory", "6"], "with its unit")],
)
def test_wrong_options_are_refused(small, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["lm", "train", str(small / "text"), *options])
    assert result.exit_code and message in result.stderr and not any(tmp_path.iterdir())


@settings(max_examples=200)
@given(st.data())
def test_a_damaged_file_is_refused_or_still_a_model(small, data):
    content = bytearray((small / "lm.hlm").read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    content[at] = data.draw(st.integers(0, 255))
    path = small / "damaged.hlm"
    path.unlink(missing_ok=True)
    path.write_bytes(content[:at] if data.draw(st.integers(0, 4)) == 0 else content)
    try:
        assert (score_lm(path, small / "text", language=None).log_probs < np.inf).all()
    except UserError as error:
        assert "damaged.hlm" in str(error)


def test_a_model_of_format_1_keeps_every_arc():
    old, new = load_struct(FORMAT_1, LanguageModel), load_ngram_model(FORMAT_1)
    check_automaton(new, len(new.unigrams))
    arcs = old.arcs[old.arcs["state"] != 0].tolist()
    assert len(arcs) == np.count_nonzero(new.arcs["word"] >= 0) > 0
    assert [answer(new, state, word) for state, word, _, _ in arcs] == [arc[2:] for arc in arcs]
    assert new.states[:-1][["backoff", "shorter"]].tolist() == old.states[["backoff", "shorter"]].tolist()


@numba.njit
def answer(model, state, word):
    return advance(model, state, word)


def test_a_large_model_of_format_1_is_converted_once_and_needs_no_cache(tmp_path, monkeypatch):
    expected, upgrade, calls = digest_arrays(load_ngram_model(FORMAT_1)), storage.upgraded, []
    monkeypatch.setattr(storage, "_QUICKLY_UPGRADED_BYTES", 0)
    monkeypatch.setattr(storage, "upgraded", lambda model: calls.append(1) or upgrade(model))
    assert [digest_arrays(load_ngram_model(FORMAT_1)) for _ in range(2)] == [expected] * 2
    assert len(calls) == 1
    monkeypatch.setenv("HYBRIDMT_CACHE", str(write_lines(tmp_path / "file", []) / "cache"))
    assert digest_arrays(load_ngram_model(FORMAT_1)) == expected
