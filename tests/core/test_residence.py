import sys
import time

import numpy as np
import psutil
import pytest

from hybridmt.core.arrays import load_array, save_array
from hybridmt.core.residence import within_budget

MEGABYTE = 1 << 20


@pytest.mark.skipif(sys.platform != "linux", reason="other systems count mapped pages differently")
@pytest.mark.parametrize(("room", "stays"), [(32, False), (1 << 20, True)])
def test_pages_are_released_only_where_room_is_short(tmp_path, monkeypatch, room, stays):
    save_array(tmp_path / "model.npy", np.ones(64 * MEGABYTE, dtype=np.uint8))
    stored, process = load_array(tmp_path / "model.npy"), psutil.Process()
    before = process.memory_info().rss
    monkeypatch.setattr("hybridmt.runtime.memory._budget", before + room * MEGABYTE)
    with within_budget((stored,)):
        for part in np.split(stored, 8):  # so that the reading cannot outrun a watcher that gets no CPU
            assert part[::1024].sum() == 8 * 1024
            deadline = time.monotonic() + (0.05 if stays else 30)
            while process.memory_info().rss > before + 32 * MEGABYTE and time.monotonic() < deadline:
                time.sleep(0.005)
        assert (process.memory_info().rss > before + 32 * MEGABYTE) == stays
