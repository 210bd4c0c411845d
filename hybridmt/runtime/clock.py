"""A clock for what work costs. It stands still while kernels compile, which only a first run pays for."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter


class WorkClock:
    """One for the whole process: a kernel may compile on any thread, with the others waiting for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses = 0  # under way; those that overlap count once
        self._stopped_at = self._lost = 0.0

    def now(self) -> float:
        """Seconds since some fixed moment."""
        with self._lock:
            return (self._stopped_at if self._pauses else perf_counter()) - self._lost

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._lock:
            if not self._pauses:
                self._stopped_at = perf_counter()
            self._pauses += 1
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if not self._pauses:
                    self._lost += perf_counter() - self._stopped_at


work_clock = WorkClock()
