"""Damaged ARPA files, tables and moses.ini, followed all the way to a translation.

Each reader's own tests compare what it reads from such a file with a plain reading.
"""

import bz2
import gzip
import lzma

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import hybridmt
from hybridmt import UserError
from hybridmt.recipes.smt_import import import_smt
from tests.moses_models import ARPA, FILES, damaged, write_model

LINES = ["Das Berlin-Haus ist „klein“.", "Das Haus Xyz das ."]
MODELS = ["phrases", "reordering", "lm.arpa"]
pytestmark = pytest.mark.usefixtures("no_engine")


def translations(folder, changes):
    """None if the import is refused. What it accepts must open."""
    try:
        import_smt(write_model(folder / "model", changes), "de-en", out=folder / "system")
    except UserError as error:
        assert "\n" not in str(error) and str(folder / "model") in str(error)
        return None
    return hybridmt.load(folder / "system", threads=1).nbest(LINES, 3)


@settings(max_examples=100)
@given(
    st.sampled_from([*MODELS, "moses.ini"]).flatmap(
        lambda name: st.tuples(st.just(name), damaged(FILES[name]))
    )
)
@example(("lm.arpa", ARPA.replace("-1\t", "-inf\t").encode()))
@example(("lm.arpa", ARPA.replace("\t-0.25\n", "\t1e30\n").encode()))
def test_a_damaged_model_is_refused_in_one_line_or_translates(tmp_path_factory, change):
    found = translations(tmp_path_factory.mktemp("model"), [change])
    assert found is None or all(found)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("compress", [lambda data: gzip.compress(data, mtime=0), bz2.compress, lzma.compress])
def test_a_damaged_archive_is_refused_or_gives_what_it_gave(tmp_path, name, compress):
    archive = compress(FILES[name].encode())
    expected = translations(tmp_path, {name: archive})
    assert expected

    @settings(max_examples=12)
    @given(st.integers(1, len(archive)), st.sampled_from([None, 1, 32, 255]))
    def check(from_the_end, flip):
        at = len(archive) - from_the_end
        rest = b"" if flip is None else bytes([archive[at] ^ flip]) + archive[at + 1 :]
        assert translations(tmp_path, {name: archive[:at] + rest}) in (None, expected)

    check()
