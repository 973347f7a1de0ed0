"""The command as a Unix tool: statuses, messages, pipes and whole outputs."""

import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import lmtools
from lmtools.cli.main import JOBS
from tests.reference import arpa_text
from tests.texts import zipf_sentences

LMTOOLS = [sys.executable, "-m", "lmtools"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.txt").write_text("warm green tea\nhot rice\n", "utf-8")
    Path("empty.txt").write_text("\n \n", "utf-8")
    for name in ("m.arpa", "m.lmb"):
        lmtools.train("t.txt").save(name)
    return tmp_path


def limited(limit, size):
    return lambda: resource.setrlimit(limit, (size, size))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("train empty.txt", 1, "empty.txt: there are no words"),
        ("train missing.txt", 1, "missing.txt: cannot read it: No such file"),
        ("train .", 1, "Is a directory"),
        ("train m.arpa", 1, "m.arpa: this is a language model"),
        ("train m.lmb", 1, "m.lmb: this is a language model"),
        ("ppl t.txt m.arpa", 1, "t.txt: this is not a language model"),
        ("ppl m.arpa empty.txt", 1, "no words"),
        ("prune t.txt --keep 0.5", 1, "not a language model"),
        ("train t.txt --cutoffs 01111", 2, "--cutoffs 0,1"),
        ("train t.txt --cutoffs 2,1", 2, "--cutoffs 0,1"),
        ("train t.txt --order 21", 2, "from 1 to 20"),
        ("train t.txt --smoothing kn", 2, "kneser-ney"),
        ("train t.txt --encoding hex", 2, "--encoding shift_jis"),
        ("train t.txt --jobs 0", 2, "--jobs 4"),
        ("prune m.arpa --keep 10", 2, "--keep 0.1"),
        ("prune m.arpa", 2, "--keep 0.1"),
        ("merge m.arpa m.lmb --weights 1,-1", 2, "--weights 0.7,0.3"),
        ("merge m.arpa m.lmb --weights 1,2,3", 2, "--weights 0.7,0.3"),
        ("merge m.arpa", 2, "two or more"),
        ("merge - -", 2, "only once"),
        ("ppl m.arpa t.txt --weights 1,1", 2, "--mix"),
    ],
)
def test_one_line_errors_leave_no_output(cli, folder, arguments, status, message):
    before = sorted(os.listdir())
    result = cli(*arguments.split(), "-o", "out")
    assert result.status == status
    assert message in result.err
    assert result.err.count("\n") == 1
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_compressed_output_reads_back(cli, folder, suffix):
    assert cli("train", "t.txt", "-o", f"m.arpa{suffix}", "--quiet").err == ""
    assert not Path(f"m.arpa{suffix}").read_bytes().startswith(b"#")
    assert cli("convert", f"m.arpa{suffix}").out == Path("m.arpa").read_text("utf-8")


def test_output_through_a_symlink_keeps_the_link_and_the_mode(cli, folder):
    Path("link").symlink_to("empty.txt")
    Path("empty.txt").chmod(0o600)
    cli("train", "t.txt", "-o", "link")
    assert Path("link").is_symlink()
    assert Path("empty.txt").read_text("utf-8") == Path("m.arpa").read_text("utf-8")
    assert Path("empty.txt").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "arguments", ["train t.txt -o t.txt", "ppl m.arpa t.txt -o ./m.arpa", "train t.txt -o 5"]
)
def test_a_slip_with_the_output_loses_nothing(cli, folder, arguments):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert cli(*arguments.split()).status == 2
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_output_may_name_a_mapped_input(cli, folder):
    assert cli("convert", "m.lmb", "--order", 2, "-o", "m.lmb").status == 0
    assert arpa_text(lmtools.load("m.lmb")) == arpa_text(lmtools.train("t.txt", order=2))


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


def test_works_where_the_kernel_cache_cannot_be_written(folder):
    """A file in place of each cache folder stops even root, as a read-only install and home would."""
    package = folder / "install" / "lmtools"
    shutil.copytree(Path(lmtools.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    environment = {"PYTHONPATH": str(package.parent), "HOME": str(folder / "t.txt")}
    script = "from lmtools.text import tokens; print(tokens.__file__, len(tokens.scan(b'a b').key))"
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, encoding="utf-8"
    )
    assert result.stdout == f"{package / 'text' / 'tokens.py'} 2\n"


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from lmtools.cli.main import run; run(['--help']); "
        "print({'numba', 'numpy', 'nltk', 'fugashi'} & set(sys.modules))"
    )
    assert subprocess.run(
        [sys.executable, "-c", script], capture_output=True, encoding="utf-8"
    ).stdout.endswith("set()\n")


@pytest.mark.parametrize("name", [name for names in JOBS.values() for name in names])
def test_each_help_has_an_example(cli, name):
    assert f"lmtools {name}" in " ".join(cli(name, "--help").out.partition("Example")[2].split())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("train a.txt -o ./a.txt", "would be lost"),
        ("train --classes a.txt -o a.txt", "would be lost"),
        ("corpus grid score a.txt -o a.txt", "would be lost"),
        ("filter a.txt --rejects a.txt", "would be lost"),
        ("filter a.txt --rejects b.txt -o ./b.txt", "both name"),
        ("train a.txt --cutoffs 0 0 1", "commas"),
    ],
)
def test_a_call_that_would_lose_a_file_or_a_value_is_refused(cli, tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("hot tea\n", "utf-8")
    result = cli(*call.split())
    assert (result.status, message in result.err) == (2, True)
    assert [(file.name, file.read_text("utf-8")) for file in tmp_path.iterdir()] == [("a.txt", "hot tea\n")]


def test_a_file_on_standard_input_is_not_replaced(tmp_path):
    (text := tmp_path / "a.txt").write_text("hot tea\n", "utf-8")
    with text.open() as stdin:
        done = subprocess.run([*LMTOOLS, "train", "-o", text], stdin=stdin)
    assert (done.returncode, text.read_text("utf-8")) == (2, "hot tea\n")


def test_the_help_names_every_smoothing():
    from lmtools.cli.commands.train import SMOOTHINGS
    from lmtools.estimation.discounts import SMOOTHINGS as KNOWN

    assert list(KNOWN) == SMOOTHINGS
