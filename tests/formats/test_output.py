"""Choosing the format of a model that is written, and refusing in good time what it cannot hold."""

import gzip
from dataclasses import replace

import pytest

import lmtools
from lmtools.formats.model_files import format_of
from lmtools.formats.output import ModelOutput
from tests.texts import zipf_sentences

TEXT = "\n".join(zipf_sentences(100, words=50)).encode()


@pytest.mark.parametrize(
    ("name", "format"),
    [
        *(("m.arpa", "arpa"), ("m.lm", "arpa"), ("m.3gram.gz", "arpa"), ("-", "arpa"), ("m.lmb.zst", "lmb")),
        *(("m.bin", "kenlm"), ("m.arpa.BINARY", "kenlm"), ("m.klm", "kenlm"), ("lm.bin", "kenlm")),
        *(("m.lm.bin", "sphinx"), ("m.trie", "kenlm-trie"), ("m.bingram", "bingram"), ("G.fst", "fst")),
    ],
)
def test_the_name_decides(name, format):
    assert ModelOutput(name).format.name == format


@pytest.mark.parametrize(
    "command", [["convert"], ["prune", "--keep", 0.5], ["check", "--repair"], ["merge", "other.bin"]]
)
def test_every_command_reads_and_writes_kenlm_through_pipes(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    for name in ("other.bin", "m.bin", "m.arpa"):
        assert cli("train", "-o", name, stdin=TEXT).status == 0
    piped = gzip.compress((tmp_path / "m.bin").read_bytes())
    assert cli(*command, "-", "--to", "kenlm-trie", "-o", "result.json", stdin=piped).status == 0
    assert [format_of((tmp_path / name).read_bytes()).name for name in ("m.bin", "result.json")] == [
        "kenlm",
        "kenlm-trie",
    ]
    assert cli("convert", "result.json").out == cli(*command, "m.arpa").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "m.npz"], "cannot be written as .npz"),
        (["-o", "m.dmp.gz"], "cannot be written as .dmp"),
        (["--to", "srilm"], "--to takes one of arpa, lmb"),
        (["--bits", 8, "-o", "m.bin"], "cannot be quantised"),
        (["--bits", 1, "-o", "m.trie"], "from 2 to 25"),
        (["--compress-pointers", "-o", "m.bin"], "is for a KenLM trie"),
        (["--order", 7, "-o", "m.bin"], "at most order 6"),
        (["--classes", 5, "-o", "m.trie"], "cannot hold classes"),
    ],
)
def test_a_refusal_comes_before_the_text_is_read(cli, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    result = cli("train", *flags, stdin=b"\xff is no text")
    assert (result.status, message in result.err, list(tmp_path.iterdir())) == (2, True, [])


def test_too_high_an_order_is_refused_from_the_header(cli, tmp_path):
    header = "\\data\\\n" + "".join(f"ngram {order}=5\n" for order in range(1, 8)) + "\n\\1-grams:\n"
    (tmp_path / "m.arpa").write_text(header, encoding="utf-8")
    assert "at most order 6" in cli("prune", tmp_path / "m.arpa", "--keep", 0.5, "--to", "kenlm").err


def test_classes_are_refused_before_they_are_pruned(cli, tmp_path, monkeypatch):
    assert cli("train", "--classes", 5, "-o", tmp_path / "m.arpa", stdin=TEXT).status == 0
    monkeypatch.delattr("lmtools.pruning.pruning.Pruner")
    result = cli("prune", tmp_path / "m.arpa", "--keep", 0.5, "-o", tmp_path / "m.trie")
    assert (result.status, "cannot hold classes" in result.err) == (2, True)


@pytest.mark.parametrize("name", ["m.bin", "m.trie"])
def test_a_kenlm_file_keeps_preparing_text_as_its_model_did(tmp_path, name):
    model = lmtools.train(["Boil the rice, then serve it.", "Serve the tea!"], lang="en")
    model.save(tmp_path / name)
    loaded = lmtools.load(tmp_path / name)
    assert loaded.record == model.record
    assert loaded.score("Boil the tea!") == pytest.approx(model.score("Boil the tea!"))


@pytest.mark.parametrize("to", ["arpa", "lmb", "kenlm", "kenlm-trie", "sphinx", "bingram"])
def test_a_record_may_name_a_file_whose_name_is_not_utf_8(tmp_path, to):
    name = b"caf\xe9.txt".decode(errors="surrogateescape")
    table = replace(lmtools.train(["hot tea"]).table, record={"tuned": name})
    lmtools.Model(table).save(tmp_path / "m", to=to)
    assert lmtools.load(tmp_path / "m").record == {"tuned": "caf?.txt"}
