import ast
import gc
import hashlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridmt.core.arrays import ArrayWriter, chunks, digest_arrays, load_array, release, save_array
from hybridmt.core.partitions import Partitions

RECORD = np.dtype([("number", "<i8"), ("words", "<i4", (3,)), ("flag", "u1")])
PADDED = np.dtype([("flag", "u1"), ("number", "<i8")], align=True)


@pytest.mark.parametrize(
    "array", [np.arange(3000).reshape(-1, 3), np.ones(11, RECORD), np.zeros(5, PADDED), np.empty((0, 4))]
)
def test_pieces_give_the_file_that_numpy_writes(tmp_path, array):
    with ArrayWriter(tmp_path / "ours.npy", array.dtype, array.shape[1:]) as writer:
        for piece in chunks(array, 7):
            writer.append(piece)
    np.save(tmp_path / "theirs.npy", array)
    assert (tmp_path / "ours.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()


def test_pieces_may_come_in_any_order(tmp_path):
    with ArrayWriter(tmp_path / "a.npy", np.int32) as writer:
        writer.write_at(3, np.array([4, 5]))
        writer.write_at(0, np.array([1, 2]))
    assert load_array(tmp_path / "a.npy").tolist() == [1, 2, 0, 4, 5]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux drops pages at once")
def test_a_stored_array_is_not_left_in_memory(tmp_path):
    array = np.arange(1 << 23)
    save_array(tmp_path / "a.npy", array)
    stored, process = load_array(tmp_path / "a.npy"), psutil.Process()
    before = process.memory_info().rss
    expected = hashlib.sha256(f" <i8 {array.shape}".encode() + array.tobytes()).hexdigest()
    assert digest_arrays(stored) == digest_arrays(array) == expected
    assert process.memory_info().rss - before < array.nbytes / 4
    assert stored.sum() == array.sum()
    release((stored, array))
    assert process.memory_info().rss - before < array.nbytes / 4
    assert stored[-1] == array[-1] == len(array) - 1


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.lists(st.lists(st.integers(0, 3), max_size=30), max_size=4), st.integers(0, 2000))
def test_partitions_keep_their_order_in_any_memory(tmp_path_factory, batches, memory):
    folder = tmp_path_factory.mktemp("spill")
    partitions, numbers = Partitions(folder, RECORD, 4, memory), []
    for batch in batches:
        records = np.zeros(len(batch), RECORD)
        records["number"] = records["words"][:, 2] = np.arange(len(batch)) + len(numbers)
        partitions.add(records, np.array(batch))
        numbers += batch
    for partition in range(4):
        taken = partitions.take(partition)
        expected = [at for at, number in enumerate(numbers) if number == partition]
        assert taken["number"].tolist() == taken["words"][:, 2].tolist() == expected
    assert not list(folder.iterdir())


def test_threads_may_load_while_the_collector_switches_between_them(tmp_path):
    """NumPy parses a header with `ast`, which Python 3.11.7 lets only one thread be in."""
    save_array(tmp_path / "a.npy", np.arange(3))

    def load(depth):
        return load(depth - 1) if depth else load_array(tmp_path / "a.npy").tolist()

    def pause_the_parser(*_):
        if sys._getframe(1).f_code is ast.parse.__code__:
            time.sleep(0.001)

    thresholds = gc.get_threshold()
    gc.callbacks.append(pause_the_parser)
    gc.set_threshold(1, 1000, 1000)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(load, range(40))) == [[0, 1, 2]] * 40
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
