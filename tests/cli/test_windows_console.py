"""Commands in a Windows console. Each test has a hidden one of its own, so that its Ctrl-C reaches nothing else."""

import ast
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="is about Windows")

PRELUDE = """
import ctypes, glob, msvcrt, os, signal, subprocess, sys, time
windows, LMTOOLS = ctypes.windll.kernel32, [sys.executable, "-m", "lmtools"]
"""


def in_a_console(code):
    """The `result` that some code sets."""
    script = PRELUDE + textwrap.dedent(code) + "\nprint(ascii(result))"
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=b"",
        capture_output=True,
        creationflags=subprocess.CREATE_NO_WINDOW,
    )
    assert done.returncode == 0, done.stderr
    return ast.literal_eval(done.stdout.decode())


@pytest.mark.parametrize("code_page", [1252, 932])
def test_results_and_messages_show_in_any_code_page(folder, code_page):
    Path("ja.txt").write_text("猫がcaféで寝る\n", "utf-8")
    screen = in_a_console(f"""
        assert windows.SetConsoleOutputCP({code_page}) and windows.SetConsoleCP({code_page})
        screen = os.open("CONOUT$", os.O_RDWR)
        for name in "ja.txt", "犬é.txt":
            subprocess.run([*LMTOOLS, "segment", name], stdout=screen, stderr=screen)
        handle, text = ctypes.c_void_p(msvcrt.get_osfhandle(screen)), ctypes.create_unicode_buffer(1001)
        assert windows.ReadConsoleOutputCharacterW(handle, text, 1000, 0, ctypes.byref(ctypes.c_ulong()))
        result = text.value
    """)
    assert "猫 が café で 寝る" in screen and "lmtools: 犬é.txt" in screen


@pytest.mark.parametrize(("arguments", "stream"), [("train", "stdin"), ("train t.txt", "stdout")])
def test_a_console_gets_an_example(folder, arguments, stream):
    status, message = in_a_console(f"""
        console = os.open("CONIN$" if {stream!r} == "stdin" else "CONOUT$", os.O_RDWR)
        done = subprocess.run([*LMTOOLS, *{arguments.split()}], stderr=subprocess.PIPE, {stream}=console, timeout=120)
        result = done.returncode, done.stderr
    """)
    assert status == 2 and b"as in: lmtools train" in message


def test_ctrl_c_leaves_the_old_file(folder):
    old, names = Path("t.txt").read_bytes(), sorted(os.listdir())
    status, message = in_a_console("""
        windows.SetConsoleCtrlHandler(None, False)  # Whoever started the tests may have turned Ctrl-C off.
        signal.signal(signal.SIGINT, lambda *_: None)
        command = [*LMTOOLS, "sample", "-q", "m.lmb", "-n", "100000000", "-o", "t.txt"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            while process.poll() is None and not any(map(os.path.getsize, glob.glob(".*.partial"))):
                time.sleep(0.02)
            windows.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)
            message = process.stderr.read()
        result = process.returncode, message
    """)
    assert status == 130 and b"Traceback" not in message
    assert (Path("t.txt").read_bytes(), sorted(os.listdir())) == (old, names)
