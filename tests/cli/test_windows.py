"""What goes wrong on Windows unless it is seen to. Most of it must hold on every system."""

import gc
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import lmtools

LMTOOLS = [sys.executable, "-m", "lmtools"]
JAPANESE = "猫が寝る。\n犬が走る。\n"

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="is about Windows")


@pytest.mark.parametrize("to", ["lmb", "kenlm", "kenlm-trie"])
def test_a_model_in_use_can_be_replaced(tmp_path, to):
    file, loaded = tmp_path / "model", []
    for word in "tea", "rice", "soup":
        lmtools.train([f"hot {word}"]).save(file, to=to)
        loaded.append(lmtools.load(file))
    best = [max(["tea", "rice", "soup"], key=lambda word: model.score(f"hot {word}")) for model in loaded]
    assert best == ["tea", "rice", "soup"]
    loaded.clear()
    gc.collect()
    assert os.listdir(tmp_path) == ["model"]


def test_another_process_can_replace_a_model_in_use(folder):
    model = lmtools.load("m.lmb")
    subprocess.run([*LMTOOLS, "train", "t.txt", "--order", "2", "-o", "m.lmb"], check=True)
    assert lmtools.load("m.lmb").order == 2
    assert model.score("hot rice") == pytest.approx(lmtools.load("m.arpa").score("hot rice"), abs=1e-4)


@windows_only
def test_a_file_that_another_program_holds_is_kept(cli, folder):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    with open("m.arpa", "rb"):
        result = cli("train", "t.txt", "--order", 2, "-o", "m.arpa")
    assert (result.status, "m.arpa: cannot write it" in result.err) == (1, True)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_paths_with_spaces_and_japanese(cli, tmp_path):
    (folder := tmp_path / "山田 太郎 [1]").mkdir()
    text, model, small = folder / "表 示.txt", folder / "言語 モデル.lmb", folder / "小 さい.arpa.gz"
    text.write_text(JAPANESE, "utf-8")
    assert cli("train", text, "--lang", "ja", "--temp-dir", folder, "-o", model).status == 0
    assert cli("convert", model, "-o", small).status == 0
    assert cli("next", small, "猫").out.split()[0] == "が"
    assert sorted(folder.iterdir()) == sorted([text, model, small])


def test_recognition_under_a_japanese_user_name(cli, folder, monkeypatch):
    """pocketsphinx opens the model and the dictionary by name, in the temporary folder."""
    pytest.importorskip("pocketsphinx")
    (home := folder / "山田 太郎").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(home))
    pytest.importorskip("soundfile").write(home / "無音.wav", [0.0] * 8000, 16000)
    (home / "文法.gram").write_text("#JSGF V1.0;\ngrammar food;\npublic <food> = hot rice;\n", "utf-8")
    for search in ["m.lmb"], ["--grammar", home / "文法.gram"]:
        result = cli("recognize", *search, home)
        assert (result.status, result.out.split()) == (0, ["無音"]), result.err


@pytest.mark.parametrize("code_page", ["cp1252", "cp932"])
def test_results_and_help_do_not_depend_on_the_code_page(tmp_path, code_page):
    def run(*arguments, stdin=""):
        environment = os.environ | {"PYTHONIOENCODING": code_page}
        return subprocess.run(
            [*LMTOOLS, *arguments], input=stdin.encode(), capture_output=True, cwd=tmp_path, env=environment
        )

    assert run("segment", stdin="猫がcaféで寝る\n").stdout == "猫 が café で 寝る\n".encode()
    assert "--lang" in run("segment", "--help").stdout.decode(errors="replace")
    missing = run("segment", "猫é.txt")
    assert (missing.returncode, missing.stderr.count(b"\n")) == (1, 1)
    assert sys.platform != "win32" or "猫é.txt".encode() in missing.stderr


def test_the_null_device_is_not_a_terminal(folder):
    assert subprocess.run([*LMTOOLS, "convert", "m.lmb"], stdout=subprocess.DEVNULL).returncode == 0


def test_models_pass_whole_through_the_shell(folder):
    tool = f'"{sys.executable}" -m lmtools'
    subprocess.run(f"{tool} train --to lmb < t.txt | {tool} convert - > piped.arpa", shell=True, check=True)
    piped, saved = (lmtools.load(name).score("hot green tea") for name in ("piped.arpa", "m.arpa"))
    assert piped == pytest.approx(saved, abs=1e-4)


def test_a_reader_that_leaves_early_causes_no_message(folder):
    command = [*LMTOOLS, "sample", "-q", "m.lmb", "-n", "10000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@windows_only
def test_wildcards_name_files(cli, folder):
    for name, word in ("a[1]x.txt", "tea"), ("a[1]y.txt", "rice"), ("a1z.txt", "soup"):
        Path(name).write_text(word, "utf-8")
    assert cli("segment", "--lang", "en", "a[1]*.txt").out == "tea\nrice\n"
    assert "b*.txt: cannot read it" in cli("segment", "b*.txt").err


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_signal_that_arrives_in_a_finaliser_still_stops_the_command(name):
    code = f"""if True:
        import signal, sys, time, weakref
        from lmtools.cli import main
        from lmtools.cli.commands import demo

        def command():
            "Example: lmtools demo"
            weakref.finalize(set(), signal.raise_signal, signal.{name})
            for _ in range(2000):
                time.sleep(0.01)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        demo.command, sys.argv = command, ["lmtools", "demo"]
        main.main()
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert done.returncode == {"SIGTERM": 143, "SIGINT": 130}[name] and b"Traceback" not in done.stderr
