"""Compressed input, and standard streams that are full or closed."""

import bz2
import gzip
import lzma
import os
import random
import subprocess
import sys

import pytest

import lmtools
from lmtools import FormatError
from lmtools.files.reading import BLOCK_BYTES, read_bytes
from lmtools.files.writing import write_lines

FIRST, SECOND = b"hot tea\n" * 200_000, random.Random(0).randbytes(2000).hex(" ", 2).encode() + b"\n"
unix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices")


def read(tmp_path, data):
    (tmp_path / "a").write_bytes(data)
    return b"".join(read_bytes(tmp_path / "a"))


@pytest.mark.parametrize("codec", [lzma, bz2, gzip])
@pytest.mark.parametrize("padding", [0, 4, 2 * BLOCK_BYTES])
def test_every_stream_is_read(tmp_path, codec, padding):
    streams = [codec.compress(part) + bytes(padding) for part in (FIRST, b"", SECOND)]
    assert read(tmp_path, b"".join(streams)) == FIRST + SECOND


@pytest.mark.parametrize("codec", [lzma, bz2, gzip])
@pytest.mark.parametrize("place", [0, 1, 2, 12, 30, -3, None])
def test_damage_in_a_later_stream_is_an_error(tmp_path, codec, place):
    second = bytearray(codec.compress(SECOND))
    if place is None:
        del second[-9:]
    else:
        second[place] ^= 0x55
    with pytest.raises(FormatError, match="damaged"):
        read(tmp_path, codec.compress(b"tea\n") + second)


def test_zstd_may_start_with_a_frame_to_skip(tmp_path):
    write_lines(tmp_path / "a.zst", ["hot tea"])
    frames = b"\x50\x2a\x4d\x18\x04\0\0\0size" + (tmp_path / "a.zst").read_bytes()
    assert read(tmp_path, frames * 2) == b"hot tea\n" * 2
    with pytest.raises(FormatError, match="damaged"):
        read(tmp_path, (frames * 2)[:-2])


def test_text_may_start_like_bzip2(tmp_path):
    assert read(tmp_path, b"BZh is a word\n") == b"BZh is a word\n"


@pytest.mark.parametrize("command", ["train", "info"])
def test_a_git_lfs_pointer_is_named(cli, command):
    result = cli(
        command, "-", stdin=f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    )
    assert (result.status, "git lfs pull" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("it’s a naïve café – really", "cp1252"),
        ("今日は天気がいいですね", "shift_jis"),
        ("今日は天気がいいですね", "euc-jp"),
        ("今天 天气 很 好", "gb18030"),
        ("горячий чай", "cp1251"),
    ],
)
def test_the_advice_names_the_true_encoding(cli, text, encoding):
    assert f"--encoding {encoding}" in cli("train", stdin=text.encode(encoding)).err


def shell(line, tmp_path, unbuffered=""):
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    script = f'lmtools() {{ "{sys.executable}" -m lmtools "$@"; }}; set -o pipefail; {line}'
    return subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
    )


@unix
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("ulimit -f 100; lmtools cmu reverseword a.txt > out", 1),
        ("lmtools cmu reverseword a.txt | head -1", 141),
        ("lmtools --version > /dev/full", 1),
    ],
)
def test_output_that_is_cut_is_a_failure(tmp_path, line, status, unbuffered):
    (tmp_path / "a.txt").write_bytes(FIRST[: BLOCK_BYTES // 2])
    done = shell(line, tmp_path, unbuffered)
    assert (done.returncode, done.stderr.count("\n")) == (status, status == 1), done.stderr


@unix
@pytest.mark.parametrize(
    ("line", "status", "out"),
    [
        ("lmtools cmu reverseword <&-", 1, ""),
        ("lmtools cmu reverseword a.txt <&- 2>&-", 0, "tea hot\n"),
        ("lmtools cmu reverseword a.txt >&-", 1, ""),
        ("lmtools --help >&-", 1, ""),
        ("lmtools cmu reverseword missing 2>&-", 1, ""),
        ("lmtools corpus grid prompts -o b.txt <&- >&- 2>&-", 0, ""),
    ],
)
def test_closed_streams_work_or_give_one_line(tmp_path, line, status, out):
    (tmp_path / "a.txt").write_bytes(b"hot tea\n")
    done = shell(line, tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n") <= 1) == (status, out, True), done.stderr


@unix
def test_dev_stdout_appends(tmp_path):
    shell("echo old > log; { lmtools corpus grid grammar -o /dev/stdout; echo last; } >> log", tmp_path)
    lines = (tmp_path / "log").read_text("utf-8").splitlines()
    assert (lines[0], lines[1][:5], lines[-1]) == ("old", "#JSGF", "last")


def test_a_model_is_not_saved_over_its_text(tmp_path):
    (text := tmp_path / "a.txt").write_bytes(b"hot tea\n")
    with pytest.raises(lmtools.UsageError, match="would be lost"):
        lmtools.train(text).save(text)
    assert text.read_bytes() == b"hot tea\n"


@pytest.mark.parametrize(("dialect", "status"), [("cmu", 2), ("palmkit", 0)])
def test_only_palmkit_replaces_a_second_file(cli, tmp_path, dialect, status):
    for name in "ab":
        (tmp_path / name).write_bytes(b"tea\n")
    assert cli("cmu", "--dialect", dialect, "text2wfreq", tmp_path / "a", tmp_path / "b").status == status
    assert ((tmp_path / "b").read_bytes() == b"tea\n") == bool(status)


@pytest.mark.parametrize(
    "call", ["train -o x.parquet", "segment -o x.parquet.gz", "count -o x.xls", "segment -o x.xlsx"]
)
def test_a_name_cannot_promise_another_format(cli, tmp_path, monkeypatch, call):
    monkeypatch.chdir(tmp_path)
    assert (cli(*call.split(), stdin="hot tea").status, os.listdir()) == (2, [])


def test_a_name_in_capitals_is_compressed_too(tmp_path):
    lmtools.train(["hot tea"]).save(tmp_path / "A.LMB.GZ")
    assert gzip.decompress((tmp_path / "A.LMB.GZ").read_bytes()).startswith(b"\x89LMB")
