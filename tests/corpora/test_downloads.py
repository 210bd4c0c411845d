import copy
import gzip
import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from sacrebleu.dataset import DATASETS

from hybridmt import UserError
from hybridmt.corpora import downloads, named
from hybridmt.corpora.corpus import open_corpus
from hybridmt.corpora.downloads import fetch
from hybridmt.text.languages import Pair

DIGEST = hashlib.sha256(b"text").hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves each of its `files` once, on loopback."""
    monkeypatch.setattr(downloads, "user_cache", lambda: tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = server.files.pop(self.path[1:], b"")
            self.send_response(200 if body else 404)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.url = {}, f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_file_is_fetched_once(server):
    server.files["a.txt"] = b"text"
    assert [fetch(server.url + "a.txt", DIGEST).read_bytes() for _ in range(2)] == [b"text", b"text"]


def test_a_wrong_file_is_not_kept(server, tmp_path):
    server.files["a.txt"] = b"other"
    with pytest.raises(UserError, match="digest"):
        fetch(server.url + "a.txt", DIGEST)
    assert not list(tmp_path.rglob("a.txt"))
    with pytest.raises(UserError, match="HTTP 404"):
        fetch(server.url + "a.txt", DIGEST)


def test_offline_the_file_can_be_placed_by_hand(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(UserError, match="no connection") as error:
        fetch(server.url + "a.txt", DIGEST)
    Path(str(error.value).partition("save it as ")[2]).write_bytes(b"text")
    assert fetch(server.url + "a.txt", DIGEST).read_bytes() == b"text"


def test_multi30k(server, monkeypatch):
    server.files = {"val.de.gz": gzip.compress(b"Hund\n"), "val.en.gz": gzip.compress(b"dog\n")}
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in server.files.items()}
    monkeypatch.setattr(named, "MULTI30K_URL", server.url)
    monkeypatch.setattr(named, "MULTI30K_DIGESTS", digests)
    assert open_corpus("multi30k:dev", Pair("en", "de")).read() == (["dog"], ["Hund"])


def test_a_wmt_set_with_two_references(server, monkeypatch):
    dataset, archive = copy.copy(DATASETS["wmt17/tworefs"]), io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in zip(dataset.langpairs["en-fi"], ["dog", "koira", "hauva"], strict=True):
            data, entry = f'<seg id="1">{text}</seg>\n'.encode(), tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    server.files["test.tgz"] = archive.getvalue()
    dataset.data, dataset.md5 = [server.url + "test.tgz"], [hashlib.md5(archive.getvalue()).hexdigest()]
    monkeypatch.setitem(DATASETS, "wmt17/tworefs", dataset)
    for _ in range(2):
        corpus = open_corpus("wmt17/tworefs", Pair("en", "fi"))
        assert corpus.read() == (["dog"], ["koira"])
        assert corpus.references() == [["koira"], ["hauva"]]
