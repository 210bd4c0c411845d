import pytest

from hybridmt.corpora.corpus import open_corpus
from hybridmt.filtering.surface import Lines
from hybridmt.text.languages import Pair


@pytest.fixture(scope="session")
def clean():
    return Lines(*open_corpus("sample:train", Pair("de", "en")).read())


@pytest.fixture(scope="session")
def unseen():
    return Lines(*open_corpus("sample:test", Pair("de", "en")).read())
