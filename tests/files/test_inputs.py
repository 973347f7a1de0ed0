"""Text as people save it gives the same model as a clean file."""

import bz2
import gzip
import lzma
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmtools
from lmtools.files import reading
from lmtools.text.sources import split_tokens
from lmtools.text.tokens import scan
from lmtools.text.vocabulary import Vocabulary
from tests.reference import Backoff, arpa_text

CLEAN = "warm green tea\n緑 茶 ① 髙\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.rstrip().encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b"".join(line.encode("utf-8-sig") for line in CLEAN.splitlines(keepends=True)),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", " \n\n \t").replace(" ", " \t ").encode(),
        CLEAN.replace("warm green tea", "warm\x0bgreen\x0c\x00tea").encode(),
        "<s> warm green tea </s> <s> 緑 茶 ① 髙 </s>".encode(),
        "<s> <s> warm green tea\n緑 茶 ① 髙 </s> </s>".encode(),
        *(module.compress(CLEAN.encode()) for module in (gzip, bz2, lzma)),
    ],
    ids=lambda data: "",
)
@pytest.mark.parametrize("block_bytes", [3, 1 << 20])
def test_the_same_model_from_a_file_or_a_pipe(cli, tmp_path, monkeypatch, data, block_bytes):
    expected = arpa_text(lmtools.train([["warm", "green", "tea"], ["緑", "茶", "①", "髙"]]))
    monkeypatch.setattr(reading, "BLOCK_BYTES", block_bytes)
    (tmp_path / "t.txt").write_bytes(data)
    assert cli("train", tmp_path / "t.txt").out == cli("train", stdin=data).out == expected


@pytest.mark.parametrize(
    ("encoding", "data"),
    [
        ("shift_jis", CLEAN.encode("cp932")),
        ("euc-jp", "warm green tea\n緑 茶 ".encode("euc_jp") + b"\xad\xa1 \xfc\xe2"),
    ],
)
def test_legacy_encodings(cli, tmp_path, encoding, data):
    (tmp_path / "t.txt").write_bytes(data)
    assert cli("train", tmp_path / "t.txt", "--encoding", encoding).out == cli("train", stdin=CLEAN).out
    refusal = cli("train", tmp_path / "t.txt")
    assert refusal.status == 1
    assert "t.txt:2:" in refusal.err
    assert "--encoding" in refusal.err


@pytest.mark.parametrize("model_encoding", ["utf-8", "cp932"])
def test_a_model_is_in_utf_8_or_in_the_encoding_of_the_text(cli, tmp_path, model_encoding):
    arpa = arpa_text(lmtools.train(CLEAN.splitlines())).partition("\n")[2]
    (tmp_path / "m.arpa").write_text(arpa, encoding=model_encoding)
    legacy = cli("ppl", tmp_path / "m.arpa", "--encoding", "shift_jis", stdin=CLEAN.encode("cp932"))
    assert "OOVs               0 " in legacy.out


@pytest.mark.parametrize(("encoding", "word"), [("iso-2022-jp", "緑茶"), ("latin-1", "Ã©")])
def test_the_encoding_of_a_model_alone_is_obeyed(cli, tmp_path, encoding, word):
    (tmp_path / "m.arpa").write_text(arpa_text(lmtools.train([word], lang="none")), encoding=encoding)
    assert word in cli("convert", tmp_path / "m.arpa", "--encoding", encoding).out


def test_a_file_named_gz_may_be_plain(cli, tmp_path):
    (tmp_path / "t.txt.gz").write_text(CLEAN, "utf-8")
    assert cli("train", tmp_path / "t.txt.gz").out == cli("train", stdin=CLEAN).out != ""


@pytest.mark.parametrize(("kind", "cause"), [("zip", "zip archive"), ("gztar", "tar archive")])
def test_an_archive_is_refused_as_one(cli, tmp_path, kind, cause):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/t.txt").write_text(CLEAN, "utf-8")
    result = cli("train", shutil.make_archive(tmp_path / "corpus", kind, tmp_path / "in"))
    assert (result.status, cause in result.err) == (1, True)


@pytest.mark.parametrize("encoding", ["utf-16le", "utf-16be", "iso-2022-jp"])
def test_encodings_that_pass_for_utf_8(cli, encoding):
    data = "warm green 茶\n".encode(encoding)
    assert f"--encoding {encoding}" in cli("train", stdin=data).err
    assert cli("train", "--encoding", encoding, stdin=data).out == cli("train", stdin="warm green 茶").out
    assert "UTF-32" in cli("train", stdin="warm green tea".encode("utf-32")).err


def test_many_files_and_sentences_are_one_text(tmp_path):
    (tmp_path / "a").write_text("a b", "utf-8")
    (tmp_path / "b").write_text("\ufeffc d", "utf-8")
    together = lmtools.train([tmp_path / "a", tmp_path / "b", "e\nf", ["g", "h"]])
    assert arpa_text(together) == arpa_text(lmtools.train(["a b", "c d", "e f", "g h"]))
    with pytest.raises(lmtools.UsageError, match="Path"):
        lmtools.train([str(tmp_path / "a")])


def test_the_unknown_word_is_counted_as_a_word():
    rows = Backoff.of(lmtools.train(["hot <unk> tea"])).prob
    assert ("hot", "<unk>") in rows
    assert ("hot", "tea") not in rows


@pytest.mark.parametrize(("line", "count"), [("d \x85 e \xa0 f", 5), ("だ ム 全", 3)])
def test_only_ascii_delimits(line, count):
    assert lmtools.ppl(lmtools.train([line]), [line]).hits == [0, 1, count]


@given(st.lists(st.text("ab\x00\t \x7f語", max_size=40), max_size=20))
def test_the_kernels_split_and_sort_as_python_does(lines):
    words = [word for line in lines for word in split_tokens(line)]
    tokens = scan(" ".join(lines).encode())
    vocabulary = Vocabulary.of(words)
    assert vocabulary.words == sorted(set(words), key=str.encode)
    assert [vocabulary[word] for word in vocabulary.look_up(tokens)] == words


def test_a_corpus_on_one_long_line():
    assert lmtools.train([" ".join(map(str, range(400_000)))], order=2).counts == [400_003, 400_001]


def test_unsegmented_japanese_is_refused(cli):
    refusal = cli("train", stdin="今日は天気がいいですね。\n猫が寝ている。\n")
    assert (refusal.status, refusal.out) == (1, "")
    assert "--lang ja" in refusal.err
    assert "--lang none" in refusal.err
    assert "\t猫が寝ている。\t" in cli("train", "--lang", "none", stdin="猫が寝ている。").out
    assert "\t猫 が\t" in cli("train", "--lang", "ja", stdin="猫が寝ている。").out


def test_counts_and_pages_are_not_taken_for_text(cli):
    counts = cli("count", stdin="hot tea\n" + " ".join(map(str, range(2000)))).out
    for text, remedy in (counts, "--counts"), ("<!DOCTYPE html>\n<p>Hot tea.", "lmtools filter"):
        result = cli("train", stdin=text)
        assert (result.status, remedy in result.err) == (1, True)
    assert cli("train", stdin="chapter\t1\nverse\t2\nline\t3\nhot tea\n").status == 0
