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
        ("corpus gold text . -o text.tsv", "text.tsv"),
        ("export julius a.txt --readings no-reading.txt -o .", "no-reading.txt"),
    ],
)
def test_an_input_is_not_replaced(cli, tmp_path, monkeypatch, call, file):
    monkeypatch.chdir(tmp_path)
    Path(file).write_text("hot tea\n")
    result = cli(*call.split())
    assert (result.status, "would be lost" in result.err) == (2, True)
    assert Path(file).read_text() == "hot tea\n"


def test_decoders_may_be_listed_with_commas(cli, tmp_path):
    lmtools.train(["hot tea"], unk="[unk]").save(model := tmp_path / "a.arpa")
    assert cli("check", model, "--for", "kaldi,pocketsphinx").status == 0
    assert cli("check", model, "--for", "kaldi,kenlm").status == 1
