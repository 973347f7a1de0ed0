import ctypes
import io
import os
import runpy
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

from lmtools.cli.main import run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],  # Shrinking a failed model takes minutes.
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

UNDER_WINE = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
if UNDER_WINE:
    _folder = str(Path(__file__).with_name("wine"))
    runpy.run_path(os.path.join(_folder, "sitecustomize.py"))
    sys.path.insert(0, _folder)  # Our own worker processes are given this path.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_folder, os.environ.get("PYTHONPATH")]))


@pytest.fixture(scope="session", autouse=True)
def _skip_readings_where_wine_cannot_load_them():
    with pytest.MonkeyPatch.context() as patch:
        if UNDER_WINE:
            try:
                import haqumei  # noqa: F401
            except ImportError:
                reason = "Japanese readings need DirectML.dll, which Wine lacks; install onnxruntime-directml"
                patch.setattr(
                    "lmtools.segmenting.japanese.open_jtalk._front_end", lambda: pytest.skip(reason)
                )
        yield


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsysbinary, monkeypatch):
    """Run a command in this process: `cli("train", "--order", 2, stdin="a b")`."""

    def call(*arguments, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data)), "utf-8"))
        capsysbinary.readouterr()
        status = run([str(argument) for argument in arguments])
        out, err = capsysbinary.readouterr()
        return Result(status, out.decode(errors="surrogateescape"), err.decode())

    return call
