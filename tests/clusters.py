"""A Dask scheduler and its workers, each a process that can reach nothing but loopback."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

LOOPBACK = "127.0.0.1"
ROOT = Path(__file__).parents[1]


class LoopbackCluster(ExitStack):
    """Workers note each task that they finish. One dies in the task that `kill_during` names."""

    def __init__(self, folder, workers=2):
        super().__init__()
        self.folder = folder
        self.scheduler, self.address = self._start("scheduler")
        self.workers = []
        for _ in range(workers):
            self.add_worker()

    def _start(self, *arguments, **environment):
        # Another working folder than the client's, as on a real cluster.
        process = subprocess.Popen(
            [sys.executable, "-m", "tests.clusters", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.enter_context(process)
        self.callback(process.kill)
        address = process.stdout.readline().strip()
        assert address.startswith(f"tcp://{LOOPBACK}:")
        return process, address

    def add_worker(self, **environment):
        self.workers.append(self._start("worker", self.address, **environment)[0])

    def living_workers(self):
        return sum(worker.poll() is None for worker in self.workers)

    def kill_during(self, name):
        (self.folder / f"kill-{name}").touch()

    def finished(self):
        """(task's name, worker's process id) of each task since the last call."""
        tasks = []
        for path in self.folder.glob("finished-*"):
            tasks += [(name, path.name.removeprefix("finished-")) for name in path.read_text().split()]
            path.unlink()
        return tasks


def allow_only(is_allowed):
    """Refuse, before it is made, any connection or listening socket for which this is false."""

    def hook(event, arguments):
        if event in ("socket.connect", "socket.bind") and not is_allowed(event, arguments[1]):
            raise RuntimeError(f"{event} {arguments[1]}")

    sys.addaudithook(hook)


async def _serve(role, scheduler=None):
    import dask
    from distributed import Scheduler, Worker, WorkerPlugin

    class Witness(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            name = key.rpartition("-")[0]
            if finish == "memory":  # the work is done, and nobody has heard of it
                try:
                    Path(f"kill-{name}").unlink()
                    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
                except FileNotFoundError:
                    with Path(f"finished-{os.getpid()}").open("a") as file:
                        print(name, file=file)

    dask.config.set(
        {"distributed.scheduler.allowed-failures": 1, "distributed.worker.profile.enabled": False}
    )
    place = {"host": LOOPBACK, "port": 0, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    if role == "scheduler":
        node = Scheduler(**place)
    else:
        node = Worker(
            scheduler, nthreads=2, memory_limit=0, local_directory=".", plugins=[Witness()], **place
        )
    async with node:
        print(node.address, flush=True)
        await node.finished()


if __name__ == "__main__":
    allow_only(lambda event, address: address[0] == LOOPBACK)
    asyncio.run(_serve(*sys.argv[1:]))
