"""Shards on a Dask cluster, and each way in which one can fail."""

import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from hybridmt.core.arrays import load_array, save_array
from hybridmt.runtime import cluster as cluster_module
from hybridmt.runtime import tasks
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.shards import on_cluster, scheduled_by, shard_map
from tests import cluster_work as work
from tests.clusters import LOOPBACK, ROOT, LoopbackCluster

pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LoopbackCluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(cluster_module, "WORKER_SECONDS", 1)


def run(address, function, shards):
    with scheduled_by(address):
        return list(shard_map(function, shards, 1))


def test_results_come_in_order_from_other_processes(cluster):
    results = run(cluster.address.removeprefix("tcp://"), work.slowly_with_pid, range(40))
    assert [shard for shard, _ in results] == list(range(40))
    assert {pid for _, pid in results} == {worker.pid for worker in cluster.workers}
    assert not on_cluster()
    assert not list(Path(os.environ["HYBRIDMT_CACHE"]).glob("scratch-*"))


def test_stored_arrays_and_their_views_go_by_path(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_array(Path("big.npy"), np.arange(600_000).reshape(-1, 3))
    stored = load_array(Path("big.npy"))
    views = [stored, stored[1000:], stored[::-2, 1], stored.T]
    assert all(len(tasks.task_for(tmp_path, view)) < 1000 for view in views)
    for view, (copy, file) in zip(views, run(cluster.address, work.with_its_file, views), strict=True):
        assert np.array_equal(copy, view)
        assert Path(file) == tmp_path / "big.npy"
    tasks.publish(partial(np.take, stored), tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.iterdir() if path.name != "big.npy") < 1000


def test_arrays_in_memory_or_of_deleted_files_arrive_too(cluster, tmp_path):
    records = np.zeros(50_000, dtype=np.dtype([("a", "<i4"), ("b", "<f8")], align=True))
    records["b"] = np.arange(len(records))
    arrays = [records, np.arange(90_000).reshape(300, 300).T]
    if os.name == "posix":
        save_array(tmp_path / "gone.npy", np.arange(50_000))
        arrays.append(load_array(tmp_path / "gone.npy"))
        (tmp_path / "gone.npy").unlink()
    for array, arrived in zip(
        arrays, run(cluster.address, partial(work.pick, arrays), range(len(arrays))), strict=True
    ):
        assert np.array_equal(array, arrived)
        assert arrived.dtype.isalignedstruct == array.dtype.isalignedstruct


def test_errors_arrive_as_they_were_raised(cluster, tmp_path, monkeypatch):
    with pytest.raises(UserError, match=r"^Line 3 is wrong\.$"):
        run(cluster.address, work.throw, [UserError("Line 3 is wrong.")])
    with pytest.raises(ZeroDivisionError):
        run(cluster.address, work.throw, [ZeroDivisionError()])
    with pytest.raises(UserError, match=r"cannot import hybridmt. Install"):
        run(cluster.address, work.throw, [ModuleNotFoundError("No module", name="hybridmt")])
    monkeypatch.chdir(tmp_path)
    Path("here").write_bytes(b"text")
    assert run(cluster.address, Path.read_bytes, [Path("here")]) == [b"text"]
    with pytest.raises(UserError, match=r"cannot open .*nowhere.*every machine"):
        run(cluster.address, Path.read_bytes, [Path("nowhere")])


def test_workers_with_other_code_are_refused_at_once(cluster, monkeypatch):
    monkeypatch.setattr(tasks, "code_digest", lambda: "another version")
    with pytest.raises(UserError, match="runs other code"), scheduled_by(cluster.address):
        pass


def test_workers_that_cannot_see_the_cache_are_refused_at_once(cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "publish", lambda work, folder: shutil.rmtree(folder))
    with (
        pytest.raises(UserError, match=r"cannot see the cache.*HYBRIDMT_CACHE"),
        scheduled_by(cluster.address),
    ):
        pass


def test_a_task_runs_its_own_shards_where_it_is(tmp_path, monkeypatch):
    monkeypatch.setattr("hybridmt.runtime.shards._cluster", object())
    tasks.publish(work.nested, tmp_path)
    assert pickle.loads(pickle.loads(tasks.task_for(tmp_path, [-1, -2]))) == [1, 2]


def test_the_client_talks_to_the_scheduler_alone(cluster):
    script = f"""
from tests.clusters import allow_only
refused = []
def is_allowed(event, address):
    fine = event == "socket.connect" and "tcp://%s:%s" % address[:2] == {cluster.address!r}
    refused.extend([] if fine else [address])
    return fine
allow_only(is_allowed)
from hybridmt.runtime.shards import scheduled_by, shard_map
with scheduled_by({cluster.address!r}):
    print(sum(map(len, shard_map(bytes, [5_000_000] * 3, 1))), refused)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("15000000 []\n", "")


@pytest.mark.parametrize(
    "address", ["", " ", LOOPBACK, ":1", "tcp://", f"http://{LOOPBACK}:1", f"{LOOPBACK}:70000"]
)
def test_what_is_no_address_is_refused_before_dask_sees_it(address, monkeypatch):
    monkeypatch.setattr("distributed.Client", None)
    with pytest.raises(UserError, match="tcp://HOST:PORT"), scheduled_by(address):
        pass


@pytest.mark.parametrize("server", ["closed", "silent", "web"])
def test_an_address_without_a_scheduler(server, monkeypatch, capfd):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.5)

    def answer():
        with own.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.socket() as own:
        own.bind((LOOPBACK, 0))
        if server != "closed":
            own.listen()
        if server == "web":
            threading.Thread(target=answer, daemon=True).start()
        with pytest.raises(UserError, match="No Dask scheduler answers"):
            run(f"{LOOPBACK}:{own.getsockname()[1]}", abs, [1])
    assert capfd.readouterr().err == ""


def test_a_cluster_that_falls_apart(tmp_path, impatient, monkeypatch, capfd):
    with LoopbackCluster(tmp_path, workers=0) as own:
        with pytest.raises(UserError, match="no running worker"):
            run(own.address, abs, [1])
        for _ in range(3):
            own.add_worker()
        own.kill_during("tests.cluster_work")
        assert [shard for shard, _ in run(own.address, work.slowly_with_pid, range(20))] == list(range(20))
        assert own.living_workers() == 2
        with pytest.raises(UserError, match=r"Every worker that took a shard .* died"):
            run(own.address, os._exit, [1])

        own.add_worker()
        if hasattr(signal, "SIGSTOP"):
            with monkeypatch.context() as patch, scheduled_by(own.address):
                patch.setattr(cluster_module, "SILENCE_SECONDS", 0.5)
                own.scheduler.send_signal(signal.SIGSTOP)
                with pytest.raises(UserError, match="stopped answering"):
                    list(shard_map(abs, [1], 1))
                own.scheduler.send_signal(signal.SIGCONT)
        with pytest.raises(UserError, match="stopped answering"), scheduled_by(own.address):
            threading.Timer(0.3, own.scheduler.kill).start()
            list(shard_map(time.sleep, [60], 1))
    assert capfd.readouterr().err == ""
