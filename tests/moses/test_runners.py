"""Both runners, on real processes. The container's image is made of this machine's sort and ls."""

import io
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tarfile
import time

import pytest

from hybridmt.moses.container import PROGRAM_FOLDER, ContainerRunner, connect
from hybridmt.moses.local import LocalRunner, locate_programs
from hybridmt.moses.runner import Job
from hybridmt.moses.workplace import Workplace
from hybridmt.runtime.errors import UserError

pytestmark = pytest.mark.skipif(os.name == "nt", reason="these run Unix programs")
WAITING = Job("sort")  # for input that never comes


@pytest.fixture(scope="module")
def image(engine_address):
    if sys.platform != "linux":
        pytest.skip("the image is made of this machine's programs, which must be Linux's")
    archive, name, client = io.BytesIO(), f"hybridmt-test-{secrets.token_hex(4)}", connect()
    programs = {f"{PROGRAM_FOLDER}/sort": shutil.which("sort"), "/bin/ls": shutil.which("ls")}
    linked = subprocess.run(["ldd", *programs.values()], capture_output=True, text=True, check=True).stdout
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        for inside, path in (programs | {path: path for path in re.findall(r"(/\S+) \(0x", linked)}).items():
            tar.add(path, inside)
    client.api.import_image_from_data(archive.getvalue(), repository=name, changes=["ENV PATH=/bin"])
    yield name
    client.api.remove_image(name, force=True)


def containers(image):
    client = connect()
    image_id = client.api.inspect_image(image)["Id"]
    return [each for each in client.api.containers(all=True) if each["ImageID"] == image_id]


@pytest.fixture
def contained(image):
    yield ContainerRunner(image)
    assert not containers(image)


@pytest.fixture(params=["local", "container"])
def runner(request, tmp_path):
    return LocalRunner(tmp_path) if request.param == "local" else request.getfixturevalue("contained")


def workplace(runner, folder, threads=1):
    (folder / "made").mkdir(parents=True)
    return Workplace(runner, folder / "made", folder / "logs", threads)


@pytest.mark.parametrize("odd", ["a b $(touch x) 'é' -o;*", 'a,b=c:"d"\\'])
def test_odd_paths_stay_paths_and_files_belong_to_the_caller(runner, tmp_path, odd):
    place = workplace(runner, tmp_path / odd)
    (tmp_path / odd / "$HOME; x").write_text("é\nb\nB\n", encoding="utf-8")
    place.run([Job("sort", ["-o", "out/sorted", "in/$HOME; x"], {"in": tmp_path / odd}, makes=["sorted"])])
    made = place.folder / "sorted"
    assert made.read_text(encoding="utf-8") == "B\nb\né\n"
    assert (made.stat().st_uid, list(place.folder.iterdir())) == (os.getuid(), [made])


def test_a_failure_is_one_line_with_the_code_and_the_log_and_ends_the_other_jobs(runner, tmp_path):
    place = workplace(runner, tmp_path, threads=2)
    with pytest.raises(UserError, match=r"^sort failed with exit code 2, saying .*absent.*\.log$") as caught:
        place.run([WAITING], [Job("sort", ["absent"]), Job("sort", ["-o", "out/later", "/dev/null"])])
    log = place.logs / str(caught.value).rpartition("/")[2]
    assert "absent" in log.read_text(encoding="utf-8")
    assert not any(place.folder.iterdir())


def test_success_without_the_output_is_a_failure(runner, tmp_path):
    with pytest.raises(UserError, match="without writing empty"):
        workplace(runner, tmp_path).run([Job("sort", ["-o", "out/empty", "/dev/null"], makes=["empty"])])


def test_a_missing_program_is_named_with_its_package(runner):
    runner.require(["sort"])
    with pytest.raises(UserError, match=r"lacks mgiza and nplm \(mkcls, trainNeuralNetwork\)"):
        runner.require(["sort", "mkcls", "trainNeuralNetwork"])


def test_a_container_has_no_network_and_cannot_change_its_inputs(contained, tmp_path):
    place = workplace(contained, tmp_path)
    place.run([Job("sort", ["/proc/net/dev"], prints="devices")])
    assert not re.search(r"(eth|en|wl)\w*:", (place.folder / "devices").read_text(encoding="utf-8"))
    with pytest.raises(UserError, match="Read-only"):
        place.run([Job("sort", ["-o", "in/new", "/dev/null"], {"in": tmp_path})])


@pytest.mark.skipif(os.name == "nt" or os.getuid() != 0, reason="only root can stand in for another user")
def test_a_container_runs_as_the_caller(image, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 1234)
    place = workplace(ContainerRunner(image), tmp_path)
    os.chown(place.folder, 1234, -1)
    place.run([Job("sort", ["-o", "out/new", "/dev/null"])])
    assert (place.folder / "new").stat().st_uid == 1234


def test_a_kill_for_memory_is_explained(image, tmp_path):
    place = workplace(ContainerRunner(image, memory="32m"), tmp_path)
    if not place.runner.client.info().get("MemoryLimit"):
        pytest.skip("this engine cannot limit memory")
    with (tmp_path / "line").open("wb") as file:
        file.truncate(200 << 20)
    with pytest.raises(UserError, match=r"killed \(exit 137\), most likely for lack of memory"):
        place.run([Job("sort", ["-S", "1G", "-o", "/dev/null", "in/line"], {"in": tmp_path})])
    assert not containers(image)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_no_container_outlasts_an_interrupt_or_the_next_run_after_a_kill(image, tmp_path, ending):
    script = (
        "import signal, sys, pathlib; from hybridmt.moses import container, runner, workplace;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); folder = pathlib.Path(sys.argv[2]);"
        "place = workplace.Workplace(container.ContainerRunner(sys.argv[1]), folder, folder);"
        "place.run([runner.Job('sort')])"
    )
    with subprocess.Popen([sys.executable, "-c", script, image, tmp_path], stderr=subprocess.PIPE) as owner:
        while not any(each["State"] == "running" for each in containers(image)):
            assert owner.poll() is None, owner.stderr.read()
            time.sleep(0.2)
        ContainerRunner(image)
        assert containers(image)  # a living owner's container is left alone
        owner.send_signal(ending)
    if ending == signal.SIGTERM:
        ContainerRunner(image)
    assert not containers(image)


def test_an_image_that_is_not_there_is_not_pulled(image):
    with pytest.raises(UserError, match=r"^There is no image hybridmt-absent\. Make it with `hybridmt moses"):
        ContainerRunner("hybridmt-absent")


def test_programs_are_found_anywhere_and_the_nearest_wins(tmp_path):
    for name in ("bin/moses", "moses/bin/gcc/moses", "training-tools/mgizapp/mgiza", "score/notes"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = {name: path.relative_to(tmp_path).as_posix() for name, path in locate_programs(tmp_path).items()}
    assert found == {"moses": "bin/moses", "mgiza": "training-tools/mgizapp/mgiza"}
