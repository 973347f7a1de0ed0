"""ARPA files in other toolkits' conventions, and with numbers that are none."""

import json
import re
from dataclasses import replace

import pytest

import lmtools
from tests.reference import arpa_text
from tests.texts import zipf_sentences

TEXT, TEST = zipf_sentences(200, words=60), zipf_sentences(10, words=70, seed=1)


def respelt(model, path, spellings):
    """A model's ARPA file with some words spelt anew, and without our record."""
    text = re.sub(r"(?m)^# .*\n", "", arpa_text(model))
    path.write_text(re.sub(r"\S+", lambda word: spellings.get(word[0], word[0]), text), encoding="utf-8")
    return path


def scores(model):
    return pytest.approx([model.score(line) for line in TEST], abs=1e-4)


@pytest.mark.parametrize("settings", [{"order": 1}, {"order": 3}, {"classes": 5}])
def test_a_model_that_starts_at_the_end_marker_is_backward(tmp_path, settings):
    model = lmtools.train(TEXT, reverse=True, **settings)
    loaded = lmtools.load(respelt(model, tmp_path / "m.arpa", {"<s>": "</s>", "</s>": "<s>"}))
    assert loaded.is_backward
    assert [loaded.score(line) for line in TEST] == scores(model)


def test_a_model_of_a_token_stream_stays_forward(tmp_path):
    rows = "\\1-grams:\n-1 </s> 0\n-1 <s> 0\n-1 a\n\\2-grams:\n0 </s> <s>\n-1 </s> a\n-1 <s> a\n"
    (tmp_path / "m.arpa").write_text(f"\\data\\\nngram 1=3\nngram 2=3\n{rows}\\end\\\n", encoding="utf-8")
    assert not lmtools.load(tmp_path / "m.arpa").is_backward


@pytest.mark.parametrize("names", [("!ENTER", "!EXIT", "!!UNK"), ("<S>", "</S>", "<UNK>")])
def test_other_spellings_of_the_markers_are_markers(tmp_path, names):
    model = lmtools.train(TEXT, order=2)
    file = respelt(model, tmp_path / "m.arpa", dict(zip(("<s>", "</s>", "<unk>"), names, strict=True)))
    assert [lmtools.load(file).score(line) for line in TEST] == scores(model)


@pytest.mark.parametrize(
    "row", ["-infidels a", "-infi", "-infinit a", "-infinityx a", "-1 a -infi", "-inf5 a"]
)
def test_a_word_that_starts_like_infinity_is_no_number(tmp_path, row):
    (tmp_path / "m.arpa").write_text(
        f"\\data\\\nngram 1=2\n\\1-grams:\n-INFINITY b\n{row}\n\\end\\\n", encoding="utf-8"
    )
    with pytest.raises(lmtools.FormatError, match=r"m\.arpa:5: expected a log probability"):
        lmtools.load(tmp_path / "m.arpa")


@pytest.mark.parametrize("beside_text", [False, True])
def test_iso_2022_jp_with_a_record(tmp_path, cli, beside_text):
    model = lmtools.train(["緑茶 を 飲む", "米 を 炊く"])
    (tmp_path / "m.arpa").write_bytes(arpa_text(model).encode("iso-2022-jp"))
    command = ["ppl", "--json"] if beside_text else ["convert"]
    result = cli(
        *command, tmp_path / "m.arpa", "--encoding", "iso-2022-jp", stdin="米 を 飲む\n".encode("iso-2022-jp")
    )
    if beside_text:
        assert json.loads(result.out)["log10_prob"] == pytest.approx(model.score("米 を 飲む"), abs=1e-3)
    else:
        assert result.out == arpa_text(model)


@pytest.mark.parametrize("to", ["kenlm", "kenlm-trie", "sphinx", "bingram"])
def test_another_programs_binary_in_utf_8_scores_text_in_another_encoding(tmp_path, cli, to):
    table = lmtools.train(["thé au café"]).table
    lmtools.Model(replace(table, record={})).save(tmp_path / "m", to=to)
    result = cli(
        "ppl", tmp_path / "m", "--json", "--encoding", "cp1252", stdin="café au thé".encode("cp1252")
    )
    assert json.loads(result.out)["oovs"] == 0


@pytest.mark.parametrize(
    ("of_model", "of_text"), [("utf-8", "cp1252"), ("cp1252", "cp1252"), ("utf-8", "utf-16le")]
)
def test_an_arpa_file_whose_first_accent_comes_late(tmp_path, cli, of_model, of_text):
    words = [f"a{number:040}" for number in range(30_000)]
    path = respelt(lmtools.train([words, ["thé"]], order=2), tmp_path / "m.arpa", {})
    assert path.read_bytes()[: 1 << 20].isascii()
    path.write_bytes(path.read_text("utf-8").encode(of_model))
    result = cli("ppl", path, "--json", "--encoding", of_text, stdin="thé".encode(of_text))
    assert json.loads(result.out)["oovs"] == 0
