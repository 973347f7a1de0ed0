"""What all commands have in common: statuses, messages, help and whole outputs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lmtools
from lmtools.cli.main import JOBS
from tests.reference import arpa_text

LMTOOLS = [sys.executable, "-m", "lmtools"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("train empty.txt", 1, "empty.txt: there are no words"),
        ("train missing.txt", 1, "missing.txt: cannot read it: No such file"),
        ("train .", 1, "this is a folder"),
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


def test_output_may_name_a_mapped_input(cli, folder):
    assert cli("convert", "m.lmb", "--order", 2, "-o", "m.lmb").status == 0
    assert arpa_text(lmtools.load("m.lmb")) == arpa_text(lmtools.train("t.txt", order=2))


def test_works_where_the_kernel_cache_cannot_be_written(folder):
    """A file in place of each cache folder stops even root, as a read-only install and home would."""
    package = folder / "install" / "lmtools"
    shutil.copytree(Path(lmtools.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(folder / "t.txt")}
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


def test_the_help_shows_no_python_types(cli):
    shown = cli("merge", "--help").out + cli("wer", "--help").out
    assert "[OPTIONS] MODEL..." in shown and "REFERENCE [HYPOTHESIS]" in shown
    assert "<list" not in shown and "<path>" not in shown


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("train a.txt -o ./a.txt", "would be lost"),
        ("train --classes a.txt -o a.txt", "would be lost"),
        ("ppl a.txt -o ./a.txt", "would be lost"),
        ("train a.txt -o 5", "--order 5"),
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


@pytest.mark.parametrize(
    ("call", "refused", "advised"),
    [
        ("ppl m.arpa t.txt", ".csv", ".txt"),
        ("ppl m.arpa t.txt --json", ".tsv", ".json"),
        ("info m.arpa", ".json", ".txt"),
        ("cluster t.txt --classes 2", ".csv", ".tsv"),
        ("next m.arpa hot", ".jsonl", ".tsv"),
        ("corpus grid prompts", ".csv", ".txt"),
    ],
)
def test_only_a_table_of_that_kind_gets_a_tables_name(cli, folder, call, refused, advised):
    result = cli(*call.split(), "-o", f"out{refused}")
    assert (result.status, result.err.split()[-1], list(folder.glob("out*"))) == (2, advised, [])
    assert cli(*call.split(), "-o", f"out{advised}").status == 0
