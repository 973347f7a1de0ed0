import subprocess
import sys
from pathlib import Path

import pytest

import lmtools


@pytest.mark.parametrize(
    ("call", "file"),
    [
        ("filter a.txt --lang ja -o a.txt", "a.txt"),
        ("curve a.arpa a.txt --compare other=b.arpa,c.arpa -o c.arpa", "c.arpa"),
        ("grammar jsgf a.grammar -o a.voca", "a.voca"),
        ("grammar sample a -o a.grammar", "a.grammar"),
        ("export julius a.txt --readings no-reading.txt -o .", "no-reading.txt"),
    ],
)
def test_an_input_is_not_replaced(cli, tmp_path, monkeypatch, call, file):
    monkeypatch.chdir(tmp_path)
    Path(file).write_text("hot tea\n", "utf-8")
    result = cli(*call.split())
    assert (result.status, "would be lost" in result.err) == (2, True)
    assert Path(file).read_text("utf-8") == "hot tea\n"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.txt").write_text("hot tea\n", "utf-8")
    for name in "a.arpa", "b.arpa":
        lmtools.train(["hot tea"]).save(name)
    Path("v").write_text("hot\ntea\n", "utf-8")
    return lambda: {file.name: file.read_bytes() for file in tmp_path.iterdir()}


@pytest.mark.parametrize(
    "call",
    [
        lambda: lmtools.count("t.txt", "t.txt"),
        lambda: lmtools.count(iter([Path("t.txt")]), "./t.txt"),
        lambda: lmtools.score("a.arpa", "t.txt", "t.txt"),
        lambda: lmtools.score("a.arpa", ["hot"], "a.arpa"),
    ],
)
def test_python_calls_keep_their_inputs(files, call):
    before = files()
    with pytest.raises(lmtools.UsageError, match="would be lost"):
        call()
    assert files() == before


@pytest.mark.parametrize(
    "line",
    [
        "cmu text2idngram -vocab v -idngram t.txt < t.txt",
        'cmu evallm -arpa "a.arpa*0.5,b.arpa*0.5" -text t.txt -probs b.arpa',
        "cmu text2wfreq t.txt >> t.txt",
        "segment --lang en t.txt >> t.txt",
        "segment --lang en -o /dev/stdout < t.txt >> t.txt",
        "check a.arpa -o a.arpa",
    ],
)
def test_redirections_and_implied_files_count(files, line):
    if "/dev/" in line and sys.platform == "win32":
        pytest.skip("needs /dev/stdout")
    before = files()
    done = subprocess.run(f'"{sys.executable}" -m lmtools {line}', shell=True, capture_output=True)
    assert (done.returncode, b"would be lost" in done.stderr, files()) == (2, True, before)


def test_a_model_may_be_replaced_by_a_new_version_of_itself(cli, files):
    lmtools.convert(lmtools.load("a.arpa"), order=2).save("a.arpa")
    assert lmtools.load("a.arpa").order == 2
    assert cli("check", "a.arpa", "--repair", "-o", "a.arpa").status == 0
    assert cli("merge", "a.arpa", "b.arpa", "-o", "b.arpa").status == 0
    assert cli("merge", "a.arpa", "b.arpa", "--tune", "t.txt", "-o", "t.txt").status == 2


@pytest.mark.parametrize(
    ("name", "remedy"), [("r.csv", "in .txt"), ("r.arpa", "--repair"), ("r.bin", "--repair")]
)
def test_a_report_is_not_written_under_the_name_of_a_table_or_a_model(cli, files, name, remedy):
    before = files()
    result = cli("check", "a.arpa", "-o", name)
    assert (result.status, remedy in result.err, files()) == (2, True, before)
    assert cli("check", "a.arpa", "-o", "r.txt").status == 0


def test_decoders_may_be_listed_with_commas(cli, tmp_path):
    lmtools.train(["hot tea"], unk="[unk]").save(model := tmp_path / "a.arpa")
    assert cli("check", model, "--for", "kaldi,pocketsphinx").status == 0
    assert cli("check", model, "--for", "kaldi,kenlm").status == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [("text", "spk_1 hot tea\nspk_2 cold tea\n"), ("crawl", '{"id": 1, "text": "hot tea"}\n')],
)
def test_segment_does_not_replace_records_with_their_text_alone(cli, tmp_path, name, content):
    (file := tmp_path / name).write_text(content, "utf-8")
    result = cli("segment", file, "--lang", "en", "-o", file)
    assert (result.status, "would be lost" in result.err) == (2, True)
    assert file.read_text("utf-8") == content


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl.gz"])
def test_lines_are_not_written_under_the_name_of_a_table(cli, tmp_path, name):
    result = cli("segment", "--lang", "en", "-o", tmp_path / name, stdin="hot tea\n")
    assert (result.status, "writes lines" in result.err) == (2, True)
    assert not (tmp_path / name).exists()
