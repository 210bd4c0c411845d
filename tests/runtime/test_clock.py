import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numba
import pytest

from hybridmt.runtime import clock, kernels
from hybridmt.runtime.steps import StepCache


@pytest.fixture
def wall(monkeypatch):
    wall = SimpleNamespace(now=0)
    monkeypatch.setattr(clock, "perf_counter", lambda: wall.now)
    return wall


def test_overlapping_pauses_count_once(wall):
    watch = clock.WorkClock()
    wall.now += 1
    with watch.paused():
        wall.now += 10
        with watch.paused():
            wall.now += 10
        wall.now += 10
        assert watch.now() == 1
    wall.now += 2
    assert watch.now() == 3


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="needs numba's compiler")
def test_a_steps_seconds_leave_out_compiling_on_its_worker_threads(wall, tmp_path, monkeypatch):
    both_called = threading.Barrier(2)

    def compile_slowly(signature):
        wall.now += 100

    monkeypatch.setattr(kernels, "user_cache", lambda: tmp_path)
    monkeypatch.setattr(numba, "njit", lambda **_: lambda function: SimpleNamespace(compile=compile_slowly))
    dispatcher = kernels.kernel(compile_slowly)

    def first_call(_):
        both_called.wait()
        dispatcher.compile(())

    def work(folder):
        wall.now += 1
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(first_call, range(2)))
        wall.now += 2

    assert StepCache(tmp_path).run("a", 1, {}, work).seconds == pytest.approx(3)
    assert wall.now == 203
