import os
import subprocess
import sys

HELPER = """
from lmtools.runtime.kernels import inline
STEP = {step}

@inline
def scaled(number):
    return number * {factor}
"""
PROGRAM = """
import logging, sys
from helper import STEP, scaled
from lmtools.runtime.kernels import kernel

@kernel
def compute(number):
    return scaled(number) + STEP

logging.basicConfig(level=logging.INFO)
exec(sys.argv[1])
print(compute(10), ("numba" if sys.platform == "linux" else "numba.np.linalg") in sys.modules)
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))"
UPGRADE = "import pathlib; file = pathlib.Path('helper.py'); file.write_text(file.read_text().replace('* 3', '* 4'))"


def test_a_kernel_is_cached_until_something_in_it_changes(tmp_path):
    def run(factor, step, meanwhile=""):
        (tmp_path / "helper.py").write_text(HELPER.format(factor=factor, step=step), "utf-8")
        done = subprocess.run(
            [sys.executable, "-B", "program.py", meanwhile],
            cwd=tmp_path,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        result, compiler_loaded = done.stdout.split()
        assert compiler_loaded == str("Compiling" in done.stderr)
        return int(result), "Compiling" in done.stderr

    (tmp_path / "program.py").write_text(PROGRAM, "utf-8")
    assert run(2, 1) == (21, True)
    assert run(2, 1) == (21, False)
    assert run(3, 1, UPGRADE) == (31, True)
    assert run(4, 1) == (41, True)
    if sys.platform != "win32":
        assert run(4, 5, FULL_DISK) == (45, True)
    assert run(4, 5) == (45, True)


def test_a_read_only_install_uses_the_kernels_beside_its_source(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER.format(factor=2, step=1), "utf-8")
    (tmp_path / "program.py").write_text(PROGRAM, "utf-8")
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    # Permissions do not stop root, so the test of whether a folder can be written is made to fail.
    read_only = "import pathlib; pathlib.Path.touch = lambda self: open('no/such/file')"
    env["XDG_CACHE_HOME"] = str(tmp_path / "home")
    for meanwhile, compiles in [("", True), (read_only, False)]:
        command = [sys.executable, "-B", "program.py", meanwhile]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, check=True)
        assert (b"Compiling" in done.stderr) == compiles


KINDS = """
import sys
from typing import NamedTuple
import numpy as np
from lmtools.runtime.kernels import kernel

class Pair(NamedTuple):
    values: np.ndarray
    scale: float

@kernel
def total(pair):
    result = 0.0
    for value in pair.values:
        result += np.float64(value) * pair.scale
    return result, np.exp(-result / 100)

numbers = np.arange(10)
other_arrays = numbers[::3], numbers.astype(np.float32), np.frombuffer(b"ab", np.uint8)
pairs = [Pair(numbers, scale) for scale in (2, 0.5, np.int8(-1), 2**63)] + [Pair(array, 2) for array in other_arrays]
for pair in pairs:
    expected = sum(pair.values.tolist()) * float(pair.scale)
    assert np.allclose(total(pair), (expected, np.exp(-expected / 100)))
print("numba" in sys.modules)
"""


def test_saved_code_is_only_used_for_its_own_types_and_while_it_is_whole(tmp_path):
    def needs_numba():
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return (
            subprocess.check_output([sys.executable, "program.py"], cwd=tmp_path, env=env).strip() == b"True"
        )

    (tmp_path / "program.py").write_text(KINDS, "utf-8")
    assert needs_numba()
    assert needs_numba() == (sys.platform != "linux")
    for file in tmp_path.rglob("*.code"):
        file.write_bytes(file.read_bytes()[:-100])
    assert needs_numba()
