"""The command as a Unix tool: links, pipes, signals, terminals and limits."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import lmtools
from tests.texts import zipf_sentences

pty, resource = (pytest.importorskip(name, reason="needs Unix") for name in ("pty", "resource"))

LMTOOLS = [sys.executable, "-m", "lmtools"]


def limited(limit, size):
    return lambda: resource.setrlimit(limit, (size, size))


def test_output_through_a_symlink_keeps_the_link_and_the_mode(cli, folder):
    Path("link").symlink_to("empty.txt")
    Path("empty.txt").chmod(0o600)
    cli("train", "t.txt", "-o", "link")
    assert Path("link").is_symlink()
    assert Path("empty.txt").read_text("utf-8") == Path("m.arpa").read_text("utf-8")
    assert Path("empty.txt").stat().st_mode & 0o777 == 0o600


def test_a_pipeline_and_dev_stdout(folder):
    tool = " ".join(LMTOOLS)
    script = (
        f"{tool} train -o /dev/stdout < t.txt | {tool} merge m.lmb - | {tool} prune --keep 0.5 > small.arpa"
    )
    subprocess.run(["bash", "-o", "pipefail", "-c", script], check=True)
    assert sum(lmtools.load("small.arpa").counts[1:]) == 6


def test_a_closed_pipe_ends_the_command_as_it_does_other_tools(folder):
    script = f"{' '.join(LMTOOLS)} sample -q m.lmb -n 10000000 | head -1"
    result = subprocess.run(["bash", "-o", "pipefail", "-c", script], capture_output=True)
    assert (result.returncode, result.stdout.count(b"\n"), result.stderr) == (141, 1, b"")


def test_a_full_disk_leaves_the_old_file(folder):
    Path("big.txt").write_text("\n".join(zipf_sentences(20_000, words=20_000)), "utf-8")
    old, names = Path("m.arpa").read_bytes(), sorted(os.listdir())
    command = [*LMTOOLS, "train", "-q", "big.txt", "-o", "m.arpa"]
    result = subprocess.run(
        command, capture_output=True, encoding="utf-8", preexec_fn=limited(resource.RLIMIT_FSIZE, 1 << 20)
    )
    assert result.returncode == 1
    assert result.stderr.startswith("lmtools: m.arpa: cannot write it")
    assert (Path("m.arpa").read_bytes(), sorted(os.listdir())) == (old, names)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_write_leaves_the_old_file(folder, stop):
    old = Path("t.txt").read_bytes()
    command = [*LMTOOLS, "sample", "-q", "m.lmb", "-n", "100000000", "-o", "t.txt"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not any(file.stat().st_size for file in folder.glob(".*.partial")):
            time.sleep(0.02)
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode in (128 + stop, -stop)
    assert Path("t.txt").read_bytes() == old
    assert stop == signal.SIGKILL or not list(folder.glob(".*.partial"))


@pytest.mark.parametrize(
    ("arguments", "stream"), [("train", "stdin"), ("train t.txt", "stdout"), ("prune --keep 1", "stdin")]
)
def test_a_terminal_gets_an_example(folder, arguments, stream):
    ours, terminal = pty.openpty()
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, stream: terminal}
    result = subprocess.run(
        [*LMTOOLS, *arguments.split()], stderr=subprocess.PIPE, encoding="utf-8", **streams
    )
    os.close(ours)
    os.close(terminal)
    assert result.returncode == 2
    assert f"as in: lmtools {arguments.split()[0]}" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_two_lines_under_a_memory_cap(folder):
    command = [*LMTOOLS, "train", "t.txt", "--jobs", "8"]
    result = subprocess.run(
        command, capture_output=True, encoding="utf-8", preexec_fn=limited(resource.RLIMIT_AS, 10**9)
    )
    assert result.stdout == Path("m.arpa").read_text("utf-8")
