"""Two processes on loopback, against one."""

import json
import os
import socket
import subprocess
import sys

import pytest

from hybridmt.recipes.nmt_settings import TrainSettings
from hybridmt.recipes.nmt_train import train_nmt
from tests.nmt import team_member
from tests.references import sample_lines, write_lines

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def two_machines(*arguments):
    """Each process's exit code and log. No torchrun watches over both, so neither is killed for the other."""
    shared = os.environ | {
        "TORCHELASTIC_RUN_ID": "test",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": free_port(),
        "GLOO_SOCKET_IFNAME": "lo",
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "1",
        "LOCAL_RANK": "0",
    }
    processes = [
        subprocess.Popen(
            [sys.executable, *arguments], env=shared | {"RANK": rank}, stderr=subprocess.PIPE, text=True
        )
        for rank in "01"
    ]
    try:
        logs = [process.communicate(timeout=300)[1] for process in processes]
    finally:
        for process in processes:
            process.kill()
    return [process.returncode for process in processes], logs


def test_two_processes_learn_as_one_and_stop_together(tmp_path):
    codes, logs = two_machines(team_member.__file__, tmp_path)
    assert (tmp_path / "results.json").exists(), logs
    results = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    for name, losses in team_member.comparable_trainings(tmp_path / "one").items():
        assert len(losses) > 1 and results[name] == pytest.approx(losses, rel=1e-5), name
    assert results["resumed"] == results["plain"]
    assert "taken in 2 parts" in logs[1] and results["minutes"][-1] > 0
    assert "too little memory" in results["no memory"]
    assert "not a number at step 1." in results["not a number"]
    assert "has ended or cannot be reached" in results["dies"] and codes == [1, 9]


def test_a_mistake_ends_every_process_with_one_line(tmp_path):
    options = [
        "--pair",
        "de-en",
        "--train",
        tmp_path / "missing",
        "--out",
        tmp_path / "out",
        "--device",
        "cpu",
    ]
    codes, logs = two_machines("-m", "hybridmt", "-q", "nmt", "train", *options)
    assert codes == [1, 1] and not any("Traceback" in log for log in logs)
    assert "missing" in logs[0] and "has ended" in logs[1]


def test_torchrun_trains_one_system_with_the_loss_of_one_process(tmp_path):
    for language in ("de", "en"):
        lines = sample_lines("train", language)
        write_lines(tmp_path / f"train.{language}", lines[:150])
        write_lines(tmp_path / f"dev.{language}", lines[150:154])
    chosen = {"steps": 6, "width": 16, "layers": 1, "vocabulary_size": 400, "dropout": 0, "device": "cpu"}
    paths = {"train": tmp_path / "train", "dev": tmp_path / "dev"}
    options = {**chosen, **paths, "pair": "de-en", "out": tmp_path / "two", "threads": 1}
    launcher = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    done = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launcher, "-m", "hybridmt", "nmt", "train"]
        + [f"--{name.replace('_', '-')}={value}" for name, value in options.items()],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "HYBRIDMT_CACHE": str(tmp_path / "steps")},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Step 6:") == done.stdout.count("learning-curves.png") == 1
    one = train_nmt("de-en", **paths, out=tmp_path / "one", settings=TrainSettings(**chosen), threads=1)
    two = json.loads((tmp_path / "two/training.json").read_text(encoding="utf-8"))
    assert two["tokens"] == one.training.tokens
    losses = [validation.loss for validation in one.training.validations]
    assert [validation["loss"] for validation in two["validations"]] == pytest.approx(losses, rel=2e-3)
