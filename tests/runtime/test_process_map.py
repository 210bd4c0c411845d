import os
import subprocess
import sys

import pytest

from hybridmt import UserError
from hybridmt.runtime.parallel import process_map


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from hybridmt.runtime.parallel import process_map\n"
        "print('start')\nprint(list(process_map(abs, range(-5, 0), 2)))\n"
    )
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert run.stdout.splitlines() == ["start", "[5, 4, 3, 2, 1]"]


def test_a_dead_worker_is_an_error():
    with pytest.raises(UserError, match="worker process died"):
        list(process_map(os._exit, [1], 1))
