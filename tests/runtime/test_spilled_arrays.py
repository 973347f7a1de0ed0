import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lmtools
from lmtools.errors import LmtoolsError
from lmtools.runtime.parallel import map_all, using_jobs
from tests.texts import zipf_sentences

WINDOWS = sys.platform == "win32"

pytestmark = pytest.mark.skipif(not WINDOWS and sys.platform != "linux", reason="looks at /proc")


def mapped_files(folder):
    if WINDOWS:  # There a file keeps its name while it is mapped.
        return len(list(folder.glob("lmt*.tmp")))
    return Path("/proc/self/maps").read_text("utf-8").count(f"{folder}/lmtools-")


@pytest.fixture
def in_files(tmp_path):
    """`with in_files(limit):` keeps arrays in `tmp_path` once they pass a number of bytes."""
    from lmtools.runtime.file_allocator import arrays_in_files

    return lambda limit=0: arrays_in_files(limit, limit, str(tmp_path))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for order in (3, 4):
        lmtools.train(zipf_sentences(4000 * order, words=3000), order=order).save(folder / f"{order}.arpa")
    return [folder / "3.arpa", folder / "4.arpa"]


def test_arrays_go_to_files_past_the_limit_and_take_them_along(in_files, tmp_path):
    with in_files(3 << 20), using_jobs(2):
        arrays = [np.zeros(1 << 20, np.uint8) for _ in range(2)]
        assert mapped_files(tmp_path) == 0
        arrays += map_all(lambda _: np.zeros(1 << 20, np.uint8), range(3))
        grown = np.arange(10)
        grown.resize(1 << 20, refcheck=False)
    assert mapped_files(tmp_path) == 4 and (WINDOWS or not os.listdir(tmp_path))
    assert not np.any(arrays) and grown.sum() == 45
    del arrays, grown
    assert mapped_files(tmp_path) == 0


@pytest.mark.parametrize(
    "job",
    [lmtools.merge, lambda files: lmtools.prune(files[1], keep=0.2), lambda files: lmtools.load(files[1])],
    ids=["merge", "prune", "load"],
)
def test_a_job_in_files_gives_the_same_bytes(job, models, in_files, tmp_path):
    job(models).save(tmp_path / "memory.arpa")
    with in_files():
        model = job(models)
    assert mapped_files(tmp_path) > 0
    model.save(tmp_path / "files.arpa")
    assert (tmp_path / "files.arpa").read_bytes() == (tmp_path / "memory.arpa").read_bytes()


def test_a_full_disk_names_the_folder_and_the_flag(in_files):
    with pytest.raises(LmtoolsError, match=r"cannot keep temporary files there.*--temp-dir"), in_files():
        np.empty(1 << 50, np.uint8)


def test_a_killed_process_leaves_no_files(tmp_path):
    (folder := tmp_path / "一時 ファイル").mkdir()
    code = """if True:
        import sys, numpy as np
        from lmtools.runtime.file_allocator import arrays_in_files
        with arrays_in_files(0, 0, sys.argv[1]):
            array = np.ones(1 << 20, np.uint8)
            print(array.sum(), flush=True)
            sys.stdin.read()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, folder], **pipes) as process:
        assert int(process.stdout.readline()) == 1 << 20
        process.kill()
    assert not os.listdir(folder)


@pytest.mark.skipif(WINDOWS, reason="needs ulimit -d")
def test_a_job_spills_by_itself_under_a_ulimit(tmp_path):
    code = """if True:
        import numpy as np
        from lmtools.runtime.spilling import spilling
        with spilling(["-"], temp_dir="."):
            print(sum(int(array[-1]) for array in [np.ones(200 << 20, np.uint8) for _ in range(3)]))
    """
    command = ["sh", "-c", 'ulimit -d 500000; OPENBLAS_NUM_THREADS=1 "$0" -c "$1"', sys.executable, code]
    assert subprocess.check_output(command, cwd=tmp_path) == b"3\n"


@pytest.mark.parametrize(
    "command", [["merge"], ["prune", "--keep", "0.5"], ["convert"]], ids=lambda words: words[0]
)
def test_the_flags(cli, command, models, tmp_path):
    command = [*command, *(models if command == ["merge"] else models[:1])]
    assert cli(*command, "--memory", "1T", "--temp-dir", tmp_path).out == cli(*command).out != ""
    assert "needs at least --memory" in cli(*command, "--memory", "20M").err
    assert "folder that exists" in cli(*command, "--temp-dir", tmp_path / "no").err
