"""Phrase tables for tests."""

import tempfile
from pathlib import Path

import numpy as np

from hybridmt.core.arrays import load_struct
from hybridmt.smt.phrases.settings import TableSettings
from hybridmt.smt.phrases.table import PhraseTable
from hybridmt.smt.phrases.training import train_phrase_table


def _copied(item):
    return type(item)(*map(_copied, item)) if isinstance(item, tuple) else np.array(item)


def phrase_table(source, target, links, max_length=7, threads=1, **settings):
    with tempfile.TemporaryDirectory() as name:
        folders, chosen = (Path(name, "table"), Path(name, "lexicon")), TableSettings(max_length, **settings)
        train_phrase_table(source, target, links, *folders, chosen, threads)
        return _copied(load_struct(folders[0], PhraseTable))
