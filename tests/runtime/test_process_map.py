import os
import subprocess
import sys

import pytest

from hybridmt import UserError
from hybridmt.runtime.parallel import thread_count
from hybridmt.runtime.processes import process_map


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from hybridmt.runtime.processes import process_map\n"
        "print('start')\nprint(list(process_map(abs, range(-5, 0), 2)))\n"
    )
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert run.stdout.splitlines() == ["start", "[5, 4, 3, 2, 1]"]


def test_a_dead_worker_is_an_error():
    with pytest.raises(UserError, match="worker process died"):
        list(process_map(os._exit, [1], 1))


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("ending", ["os.killpg(0, signal.SIGINT)", "os.kill(os.getpid(), signal.SIGKILL)"])
def test_workers_end_quietly_with_their_parent(ending):
    script = f"""if True:
        import os, signal, time
        from hybridmt.runtime.processes import process_map
        signal.signal(signal.SIGINT, lambda *_: time.sleep(0.5) or os._exit(1))
        for _ in process_map(abs, [1], 1):
            {ending}"""
    # Workers share the pipe, so it stays open for as long as one lives.
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, timeout=60, start_new_session=True
    )
    assert run.returncode != 0 and b"Traceback" not in run.stderr


def test_a_negative_thread_count_is_refused():
    with pytest.raises(UserError, match="-1 threads"):
        thread_count(-1)
