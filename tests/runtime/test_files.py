import gzip
import os
import stat
import subprocess
import sys

import pytest

from hybridmt import UserError
from hybridmt.runtime.files import check_writable, replacing_file, replacing_folder, writing_text

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX devices and permissions")


@posix
def test_writing_to_redirected_stdout_keeps_what_else_the_file_gets(tmp_path):
    script = """if True:
        from pathlib import Path
        from hybridmt.runtime.files import writing_text
        with writing_text(Path("/dev/stdout")) as file:
            file.write("middle ")"""
    with (tmp_path / "log").open("wb", buffering=0) as log:
        log.write(b"before ")
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
        log.write(b"after")
    assert (tmp_path / "log").read_text() == "before middle after"


@posix
def test_what_was_private_stays_private(tmp_path):
    (tmp_path / "file").touch(0o600)
    (tmp_path / "folder").mkdir(0o700)
    with replacing_file(tmp_path / "file"), replacing_folder(tmp_path / "folder"):
        pass
    assert [stat.S_IMODE(path.stat().st_mode) for path in sorted(tmp_path.iterdir())] == [0o600, 0o700]


@pytest.mark.parametrize("name", ["OUT.GZ", pytest.param("a" * 250 + ".gz", marks=posix, id="long")])
def test_the_suffix_decides_on_compression(tmp_path, name):
    with writing_text(tmp_path / name) as file:
        file.write("süß\n")
    assert gzip.decompress((tmp_path / name).read_bytes()) == "süß\n".encode()


def test_a_place_is_checked_without_a_trace_and_refused_by_its_own_name(tmp_path):
    check_writable(tmp_path / "new/deeper/system")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match=r"Cannot write .*file.system: "):
        check_writable(tmp_path / "file/system")
