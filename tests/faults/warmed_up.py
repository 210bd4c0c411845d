"""Importing this builds a small system, which loads every library and kernel that a build needs."""

import tempfile
from pathlib import Path

from tests.faults.builds import run_here, small_corpus

with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
    run_here([*small_corpus(Path(name)), "--threads", "1"], Path(name, "cache"), Path(name, "system"))
