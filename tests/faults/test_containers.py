"""The container runner against a stand-in for the engine, so that these faults are tested without one."""

import json
import struct
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from docker import DockerClient
from hybridmt import UserError
from hybridmt.moses import container
from hybridmt.moses.runner import Job
from hybridmt.moses.workplace import Workplace

TIME_OUT = 3  # the client's, in place of its usual minute; a busy machine's answers must still meet it
ANSWERS = {"ApiVersion": "1.43", "Id": "0" * 12}


class Engine(BaseHTTPRequestHandler):
    """Its one program is quiet for a while, says a last word, and is killed."""

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server, action = self.server, self.path.partition("?")[0].rpartition("/")[2]
        if action == "attach":
            self.wfile.write(b"HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
            server.started.wait()
        if action in ("attach", "wait"):
            time.sleep(TIME_OUT + 0.5)
        if action == "attach":
            self.wfile.write(struct.pack(">BxxxL", 2, 10) + b"last word\n")
            return
        if action == "start":
            server.started.set()
        if self.command == "DELETE":
            server.logs_at_removal = [path.read_text() for path in server.logs.glob("*.log")]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(ANSWERS | {"StatusCode": 137}).encode())

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def engine(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Engine) as server:
        server.started, server.logs = threading.Event(), tmp_path / "logs"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {"DOCKER_HOST": f"tcp://127.0.0.1:{server.server_port}"}
        client = partial(DockerClient.from_env, environment=environment, timeout=TIME_OUT, version="1.43")
        monkeypatch.setattr(DockerClient, "from_env", client)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(container, "user_cache", lambda: tmp_path / "user")
        yield server
        server.shutdown()


def test_a_quiet_container_is_awaited_its_kill_explained_and_its_log_kept_before_removal(engine, tmp_path):
    engine.logs.mkdir()
    place = Workplace(container.ContainerRunner("image"), tmp_path, engine.logs)
    with pytest.raises(UserError, match=r"killed \(exit 137\), most likely for lack of memory"):
        place.run([Job("mgiza")])
    assert engine.logs_at_removal == ["last word\n"]
